"""The UI that shows the agent's activity: the activity card, the Status window and the ribbon's state."""
