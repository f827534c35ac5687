"""The user's classes and documents, as values."""
