"""One module a node, and what the nodes share."""
