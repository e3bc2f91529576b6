"""Statistics, item details, take-off, measurements and SQL."""
