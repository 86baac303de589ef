"""Claims: leases on paths, which the changeset enforces across Loom processes."""
