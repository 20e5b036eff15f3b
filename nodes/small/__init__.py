"""The help that a small model gets. None of it looks at the words of a task."""
