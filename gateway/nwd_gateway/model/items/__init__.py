"""Item references, item tables and key lists."""
