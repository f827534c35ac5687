"""From candidates to scores, labels and a promised precision."""
