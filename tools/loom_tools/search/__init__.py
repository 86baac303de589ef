"""Finding files by name and by content.

Which files: `choice` narrows the names from `walk` by a glob, and `vetting` checks each on disk.
What is in them: `scan` runs a `pattern` over the `blocks` of one file.

The server imports the two tools to read their signatures, so re2, rignore and wcmatch are
imported where they are used.
"""
