"""A released import path."""

from loom_tools.finding.trigrams import query as query
