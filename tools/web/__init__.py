"""Searching, reading and downloading from the web."""
