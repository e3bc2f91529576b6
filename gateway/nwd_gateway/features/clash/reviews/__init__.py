"""Statuses, assignees and comments of clash results."""
