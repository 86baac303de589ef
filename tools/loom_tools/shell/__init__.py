"""The `shell` and `shell_job` tools."""
