"""The resource limits of one statement, and the exit statuses by which the worker reports exceeding them."""

TIME_LIMIT_S = 20
MEMORY_LIMIT_MB = 1024
PROPERTY_ROW_LIMIT = 10_000_000
STATEMENT_LIMIT = 100_000

TIMED_OUT = 3
OUT_OF_MEMORY = 4
