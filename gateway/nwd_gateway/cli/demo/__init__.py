"""A generated building, and a demonstration on it through a real MCP client."""
