"""Documents, in each format that they are saved in."""
