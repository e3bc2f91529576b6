"""`query`: one read-only SELECT, run by DuckDB in a process that can be terminated."""
