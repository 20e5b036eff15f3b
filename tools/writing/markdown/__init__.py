"""Reading Markdown or simple HTML into the nodes that every writer draws; see nodes.py."""
