"""The scheduler, and the strategies that it runs: for inputs, formulas and laws. Start at scheduler.py."""
