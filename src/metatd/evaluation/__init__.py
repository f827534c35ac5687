"""Measuring a model on labelled documents. Start with evaluator.py."""
