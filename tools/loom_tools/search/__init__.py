"""Finding files by name and by content.

Which files: `choice` narrows the names from `walk` by a glob, and `vetting` checks each on disk.
What is in them: `scan` runs a `pattern` over the `blocks` of one file.
In a big tree, `survey` shortens the walk, and `helpers` run a `sieve` on every core before `scan`.
`needs` reads the strings that a match must hold, for the sieve and for `trigrams`.

The server imports the two tools to read their signatures, so re2, rignore and wcmatch are
imported where they are used.
"""
