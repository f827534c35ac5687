"""Scoring the candidates, and choosing which of them become labels."""
