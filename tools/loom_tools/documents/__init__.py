"""JSON and its relatives, YAML, TOML and front matter, edited in place."""
