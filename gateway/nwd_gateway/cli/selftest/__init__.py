"""A short check of every toolset on a scratch document, which verifies nwd-mcp against a real Navisworks."""
