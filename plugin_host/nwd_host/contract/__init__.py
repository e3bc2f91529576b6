"""The operations that a gateway can request from a host, one module per subject, and the wire protocol."""
