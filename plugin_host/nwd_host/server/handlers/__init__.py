"""The handlers that every host shares, one module per subject. `nwd_host.server.host_server` lists the modules."""
