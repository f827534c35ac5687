"""Measuring a model, and the plots and pages that show it."""
