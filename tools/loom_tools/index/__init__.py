"""The index, which spares a search the walk and most of the reading.

What may be in each block of a file: `filters`, made by a `builder` and kept in the `segment`s of a
`store`. `answers` joins them to the feed's catalogue, in the feed's process. Tools reach it through
`finding.choice`.
"""
