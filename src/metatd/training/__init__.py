"""From labelled documents to a model.

Start at fitting.py. It reads a corpus (corpus.py), and hands a `TrainingRun` (run.py) to one of
the methods that methods.py lists. The default method is in meta_plus.py.
"""
