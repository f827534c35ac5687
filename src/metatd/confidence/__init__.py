"""Calibration, the threshold for a promised precision, and backing off to an ancestor."""
