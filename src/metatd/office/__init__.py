"""The work around a model: calibrating, validating, auditing, reviewing, totals, editions."""
