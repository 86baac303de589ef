"""Text: its encodings, its line ends, and how two versions differ."""
