"""The chat, and where its lines come from."""
