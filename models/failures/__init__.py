"""What a failed request means, and whether to send it again."""
