"""The index, which spares a search the walk and most of the reading.

Which files there are: `catalogue`, kept true by `watches` and `stamps`, under the `rules`.
What may be in them: `filters`, made by a `builder` and kept in a `store`.
`answers` joins the two, in the indexer's process. Tools reach it through `search.choice`.
"""
