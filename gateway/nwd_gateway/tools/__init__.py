"""One module per toolset. A tool calls a feature and converts its typed result to a reply."""
