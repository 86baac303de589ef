"""Markdown, edited by its headings."""
