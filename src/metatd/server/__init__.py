"""The web service of `metatd serve`, and its page."""
