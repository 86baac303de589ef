"""A project: its root, settings, trust, sandbox, environment and scratch folder."""
