"""Item visibility and color overrides."""
