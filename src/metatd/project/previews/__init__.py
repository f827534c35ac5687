"""What the app shows of an uploaded file, before anything is stored in the project.

code_lists   the readings of a code list, and its tree
tables       a table's first rows, and guesses of what its columns hold
headers      finds that table's header
isolation    runs a preview in a process of its own
"""
