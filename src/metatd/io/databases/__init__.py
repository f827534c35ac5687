"""Reading a query's rows from a database, and writing a table to one. Start at `access.py`."""
