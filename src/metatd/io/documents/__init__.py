"""Documents, in each format that they are saved in. Start at `formats.open_documents`."""
