"""The IFC host's handlers, one module per subject. `adapter.py` loads all at start-up: keep their imports light."""
