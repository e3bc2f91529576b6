"""Installation, client configuration and diagnostics."""
