"""Errors, arrays, the compiled kernels, and where work runs."""
