"""From documents as they were read to documents with settled classes."""
