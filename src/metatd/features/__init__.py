"""From text or term counts to unit vectors."""
