"""Keeping threads in Postgres."""
