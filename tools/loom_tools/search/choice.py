"""A released import path."""

from loom_tools.finding.choice import choose as choose
