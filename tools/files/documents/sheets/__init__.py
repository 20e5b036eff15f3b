"""Workbooks: their cells for query_table, and all that a person would see for read_file."""
