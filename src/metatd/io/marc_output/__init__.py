"""Writing a file's MARC records back, with new fields. Start at `indexing.py`."""
