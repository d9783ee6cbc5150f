"""Columns as numbers, text or times, in the order of time, with their lags."""
