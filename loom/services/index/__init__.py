"""The search index of a large project, which lives in the feed's process."""
