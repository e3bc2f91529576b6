"""STEP (ISO 10303-21) text: scanning it, repairing it for the parser, and splicing edits into it."""
