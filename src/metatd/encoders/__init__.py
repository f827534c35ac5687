"""Sentence encoders: finding, running, converting and tuning them."""
