"""Choosing the files and patterns that a call searches, for every tool that searches."""
