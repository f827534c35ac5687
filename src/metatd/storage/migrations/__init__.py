"""All that opens the files which earlier releases stored."""
