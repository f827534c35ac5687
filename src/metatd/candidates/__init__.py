"""The search for a few likely classes per document."""
