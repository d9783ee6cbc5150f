"""Formulas: operators, trees, their text, and the interpreter."""
