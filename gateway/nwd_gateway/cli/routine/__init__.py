"""`nwd-mcp run`: a list of tool calls from a TOML file, for a scheduler."""
