"""Reading documents, taxonomies and other tables from files, and writing results."""
