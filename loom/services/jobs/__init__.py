"""Background jobs: commands that outlive their call, and die with the server."""
