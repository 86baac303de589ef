"""A released import path."""

from loom_tools.finding.trigrams import query

__all__ = ["query"]
