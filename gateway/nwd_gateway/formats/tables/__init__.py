"""Readers and writers of XLSX and CSV tables."""
