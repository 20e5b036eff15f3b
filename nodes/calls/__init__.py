"""The stages that every tool call goes through."""
