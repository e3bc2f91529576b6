"""One client's state: its targets, write queue and jobs."""
