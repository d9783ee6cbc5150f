"""What a run leaves behind: its result, its history and its folder."""
