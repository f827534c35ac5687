"""Reading taxonomies as publishers and people lay them out.

A file's *format* is its syntax, such as CSV or RDF. A table's *layout* is how it shows the
hierarchy, such as by a column of parents.

    reading      where to start: `read_taxonomy`
    formats      picks a file's format: one of tabular, text, records, linked_data and obo
    table        finds a table's header, and what each column holds; languages helps it
    recognition  picks the table's layout: one of those in layouts and levels
    codes        what a code looks like, and which codes nest in which
    builder      collects the classes that a reader finds, and builds the Taxonomy
"""
