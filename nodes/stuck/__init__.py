"""Noticing that a task is going in circles."""
