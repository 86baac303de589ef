"""A page on loopback: what was done in a project, buttons that take it back, and its servers."""
