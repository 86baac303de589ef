"""Source code by its structure, on ast-grep."""
