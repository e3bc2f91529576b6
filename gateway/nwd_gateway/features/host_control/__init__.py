"""The host as a program: its commands, dialogs, state, health and options."""
