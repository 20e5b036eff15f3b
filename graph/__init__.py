"""The state machine: its wiring, its routes and the entry for servers."""
