"""One linear classifier per edge of the tree."""
