"""The index, which spares a search the walk and most of the reading.

What may be in each file: `filters`, made by a `builder` and kept in a `store`. `answers` joins them
to the feed's catalogue, in the feed's process. Tools reach it through `finding.choice`.
"""
