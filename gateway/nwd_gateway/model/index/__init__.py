"""The model index: the data read from a host, cached as columns until its revision changes."""
