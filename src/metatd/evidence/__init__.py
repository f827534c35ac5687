"""The kinds of evidence that meta-plus weighs. Each is one module behind `Evidence`."""
