"""The configuration entry that makes an MCP client start nwd-mcp."""
