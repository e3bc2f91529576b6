"""Serving MCP over HTTP, on loopback."""
