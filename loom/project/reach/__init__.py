"""What the user lets tools and commands reach beyond the project."""
