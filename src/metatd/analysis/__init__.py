"""Questions about coded rows: likely errors, totals, new editions, and a profile of the data."""
