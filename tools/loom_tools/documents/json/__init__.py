"""JSON, with comments and trailing commas."""
