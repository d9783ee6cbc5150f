"""From the bytes of a file, or from a frame, to named cells."""
