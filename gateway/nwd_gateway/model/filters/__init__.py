"""The one filter engine. It decides every match, on both hosts."""
