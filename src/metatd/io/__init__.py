"""Files in, values of `data` out, and writers for results."""
