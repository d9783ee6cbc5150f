"""What islands evolve."""
