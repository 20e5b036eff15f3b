"""What query_table does: find the tables in a file, give their columns types, and run SQL."""
