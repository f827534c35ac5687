"""Tables, whatever file they come from."""
