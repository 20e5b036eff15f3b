"""One module a tool, and the registry that offers them."""
