"""The browser window of a host that has no window of its own."""
