"""What the model is shown of a thread, and how that is kept inside its window."""
