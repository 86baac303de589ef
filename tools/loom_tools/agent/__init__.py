"""The sub-agent: a cheap model that searches the project with the tools that only read."""
