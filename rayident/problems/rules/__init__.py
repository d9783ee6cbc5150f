"""Ordered lists of if-then rules, as a problem for the islands."""
