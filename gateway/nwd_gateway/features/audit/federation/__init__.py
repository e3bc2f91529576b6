"""Checks that a federation is fit for coordination."""
