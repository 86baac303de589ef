"""The `git` tool, on the user's own git program."""
