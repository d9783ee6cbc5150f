"""From the terms that a search found to a finished model."""
