"""The tools that read, write, edit and list files."""
