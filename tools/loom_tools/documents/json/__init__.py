"""JSON, with comments and trailing commas; JSON5; and JSON Lines."""
