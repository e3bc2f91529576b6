"""Readers and writers of file formats. None of them accesses a host or a model."""
