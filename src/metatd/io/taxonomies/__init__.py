"""Reading taxonomies as publishers and people lay them out.

A file's *format* is its syntax, such as CSV or RDF. A table's *layout* is how it shows the
hierarchy, such as by a column of parents. Structure that a file declares is believed. Otherwise
each layout proposes *readings*, and a judge that knows no layout weighs them. A clear winner is
taken. Anything else stops, and offers the best readings with the flags that choose them.

    reading      where to start: `read_taxonomy`
    formats      picks a file's format: one of tabular, text, records, rdf and obo
    concepts     turns what rdf and jskos have read into classes
    table        finds a table's header and footer
    columns      what a column holds; headings and languages help it
    recognition  asks the layouts for their readings, and takes the winner or stops
    proposals    what a reading is
    links, paths, levels and level_search, outlines, prefixes: the layouts
    judge        the doubts about each reading; trees measures and compares them
    doubts, unused_structure: what a doubt is, and those about what a reading leaves out
    choices      the readings that are offered, as data and as text
    codes        what a code looks like
    nesting      which codes nest in which; numbering finds the conventions that it needs
    builder      collects the classes that a reader finds, and builds the Taxonomy
"""
