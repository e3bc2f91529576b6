"""Reporting of the agent's calls: the call record, and notices for the activity card."""
