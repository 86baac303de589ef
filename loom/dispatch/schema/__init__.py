"""A tool's arguments: their schema, its portable form, and checking a call against it."""
