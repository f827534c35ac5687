"""Comparing methods, and the papers' studies."""
