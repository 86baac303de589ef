"""A read-only page on loopback: the running servers, and their changes and decisions."""
