"""Script execution for both hosts: the Python runner, output capture and result serialization."""
