"""The logic of each subject, written once for both hosts. Features return typed results."""
