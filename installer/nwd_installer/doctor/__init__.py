"""Read-only checks of each component, from the registry to the UI thread."""
