"""Resolving labels to a taxonomy's classes, in documents, indexes and concordances."""
