"""The MCP server: transports, dispatch, and the wiring of the application."""
