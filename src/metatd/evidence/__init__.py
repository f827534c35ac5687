"""The kinds of evidence that meta-plus weighs. Start at interface.py, which says how to add one."""
