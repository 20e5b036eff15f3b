"""Shell commands, and the processes that they and Python run in."""
