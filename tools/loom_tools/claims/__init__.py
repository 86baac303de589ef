"""The `claim` tool."""
