"""The training tree, the classifiers on its edges, and the search down it."""
