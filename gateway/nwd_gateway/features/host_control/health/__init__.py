"""The running builds, whether they match, and whether a newer release exists."""
