"""Taxonomies as publishers and people lay them out."""
