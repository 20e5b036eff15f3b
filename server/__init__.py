"""The servers that put Amanu on a network."""
