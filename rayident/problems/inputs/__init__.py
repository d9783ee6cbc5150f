"""Subsets of inputs, judged by their fuzzy surfaces."""
