"""A run from its plan to its folder. Start at runner.py."""
