"""People's decisions: the ledger that keeps them, the queue, and the finished file."""
