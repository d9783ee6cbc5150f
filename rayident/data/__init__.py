"""From a file or frame to a dataset: `files`, then `table`, then `preparation`."""
