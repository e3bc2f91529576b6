"""One module per subject, each with a `run_case(context)` that times its tools."""
