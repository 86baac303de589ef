"""The feed of file changes: a `catalogue`, kept true by `watches` and `stamps`, under the `rules`.

The search index follows the catalogue itself. Other followers share a bounded `view` of it.
"""
