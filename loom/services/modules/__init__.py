"""`[tools] modules`: Python files whose tools are published, and that only workers import."""
