"""Script execution on a host, and the formatting of its output."""
