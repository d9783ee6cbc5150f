"""Finished models: fitting their coefficients, choosing among them, predicting and scoring."""
