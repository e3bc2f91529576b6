"""The Navisworks handlers, one module per subject. `nwd_host.navisworks.app` lists the modules."""
