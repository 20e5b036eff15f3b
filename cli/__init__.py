"""The terminal: commands and rendering."""
