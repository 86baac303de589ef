"""The service behind `loom hook`: Loom's guards and history, for an editor's own tools."""
