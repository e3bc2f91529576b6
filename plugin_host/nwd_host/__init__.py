"""The host side of nwd-mcp: the contract, the server and the two adapters."""

__version__ = "0.2.0"
