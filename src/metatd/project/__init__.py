"""A project: a folder with its code lists, batches, model versions and jobs."""
