"""The service from whose process Loom forks its own workers."""
