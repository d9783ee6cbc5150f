"""From a file or frame to named columns, splits and the search table."""
