"""Host processes and the connections to them."""
