"""JSON with comments, TOML and YAML, read with the place of every value, and edited in place."""
