"""Choosing the files and patterns that a call searches, for every tool that searches.

`choice` narrows a walk's names by a glob, `vetting` checks each on disk, and `blocks` reads them.
"""
