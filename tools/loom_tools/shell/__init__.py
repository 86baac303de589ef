"""The `shell` tool, and the command runner that `git` shares."""
