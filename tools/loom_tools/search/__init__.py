"""The `file_search` and `content_search` tools, which take their files from `finding`.

`scan` runs a pattern over one file. In a big tree, a `sieve` first runs on every core.
The server imports both tools for their signatures, so re2, rignore and wcmatch load late.
"""
