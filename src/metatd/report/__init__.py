"""The HTML pages of `--report`, and the plots of `compare`."""
