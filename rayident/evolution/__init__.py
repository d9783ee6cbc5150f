"""Island evolution with offspring selection and sliding windows, for any problem. Start at archipelago.py."""
