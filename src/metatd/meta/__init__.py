"""One score for each candidate."""
