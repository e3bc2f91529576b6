"""Self-contained HTML pages: a base template, a stylesheet, and tables with filtering and sorting."""
