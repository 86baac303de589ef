"""The index, which spares a search the walk and most of the reading.

What may be in each block of a file: `filters`, made by a `builder` and kept in the `segment`s of a
`store`. `answers` joins them to the feed's catalogue, in the feed's process. Tools reach it through
`finding.choice`.

A search usually reads only the blocks that may match. It reads all of a candidate file that is a
notebook, has a BOM or a very long line, or is not UTF-8. So it does for a hit that needs context,
and for a pattern that is `multiline` or depends on more than its line. Whatever the pattern, it
reads a file that is too large, has changed since its filters were made, or counts as binary but
reads as text. With `encoding`, it reads every file.

The filters still apply, but the search makes its own walk, for ignored files or a nested
repository, when the walk has something to report, or when `GIT_DIR`, `GIT_WORK_TREE` or
`GIT_INDEX_FILE` is set.

A search that meets a damaged segment scans, and those filters are made again. If the store is
deleted, open segments serve until the next build. If it cannot be written, the catalogue works
alone.
"""
