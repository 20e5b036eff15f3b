"""The tools that read, list and write the workspace's files."""
