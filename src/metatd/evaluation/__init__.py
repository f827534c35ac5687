"""Measuring a model on labelled documents."""
