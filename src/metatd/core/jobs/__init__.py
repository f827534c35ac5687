"""Where work runs, and how its progress shows."""
