"""The search index of a large project, in a process of its own."""
