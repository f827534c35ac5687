"""The two papers' methods, and `compare`, which repeats their studies.

The default method needs none of this. metasamples.py and refined.py hold the parts that these
methods store in a model, so they import nothing from training.
"""
