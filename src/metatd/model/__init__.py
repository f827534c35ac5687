"""What predicts and explains."""
