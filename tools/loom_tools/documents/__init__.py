"""JSON, YAML and TOML, edited in place."""
