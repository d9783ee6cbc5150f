"""From terms or conditions to a classifier."""
