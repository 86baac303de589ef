"""Reloading settings and tool modules when their files change."""
