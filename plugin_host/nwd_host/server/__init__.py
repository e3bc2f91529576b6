"""The server that both hosts run: listener, authentication, discovery file, work queue and dispatch."""
