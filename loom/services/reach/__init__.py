"""The services that follow what the user allows beyond the project."""
