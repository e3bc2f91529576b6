"""Export and import of clashes as reports, trackers and BCF files."""
