"""Errors, settings and file operations that the hosts, the gateway and the installer share."""
