"""The recipes. Each chooses a tree, a solver, a search, a scorer and a decision."""
