"""A finished model: predicting, simulating, scoring and exporting."""
