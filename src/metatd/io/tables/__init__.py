"""Reading and writing tables in each file format. Start at `opening.open_table`."""
