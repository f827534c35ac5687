"""From ranked scores to labels."""
