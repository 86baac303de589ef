"""Many edits as one change.

`table` lists the operations, and `run` takes them through one `stage`. The operations themselves
are in `whole_files`, `replacing`, `patching`, `structured`, `tidying` and `coding`.
"""
