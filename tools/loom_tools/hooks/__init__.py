"""The unlisted tool through which an editor's events pass."""
