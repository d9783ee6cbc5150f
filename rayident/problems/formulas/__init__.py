"""Genetic programming: a genome is a few terms, and least squares adds them up."""
