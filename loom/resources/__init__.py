"""Resources and prompts, whose functions run as unlisted tools."""
