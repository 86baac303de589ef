"""The `code` tool."""
