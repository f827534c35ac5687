"""What every package builds on: errors, sparse arrays, the compiled kernels, and running jobs."""
