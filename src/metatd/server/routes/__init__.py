"""One module for each API, with the bodies of its requests and responses."""
