"""What a tool is, what it is given, and what it returns."""
