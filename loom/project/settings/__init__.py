"""Settings: what they are, where they are kept, and how the layers combine."""
