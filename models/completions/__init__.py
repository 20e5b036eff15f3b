"""The client for Chat Completions endpoints."""
