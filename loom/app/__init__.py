"""Putting a server together from its parts, and running it."""
