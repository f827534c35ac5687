"""Resolving the labels in a file to the classes of a taxonomy."""
