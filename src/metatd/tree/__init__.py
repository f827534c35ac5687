"""The training tree: our own reshaping of the user's taxonomy."""
