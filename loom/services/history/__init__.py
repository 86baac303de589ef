"""The service that records every change to a project's files, whoever made it."""
