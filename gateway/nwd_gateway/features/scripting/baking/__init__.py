"""ToolBaker: recurring scripts become suggestions, and accepted suggestions become signed tools."""
