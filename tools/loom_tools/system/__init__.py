"""What Loom asks of the operating system and of git."""
