"""A tool's arguments and results: their schemas, and checking values against them."""
