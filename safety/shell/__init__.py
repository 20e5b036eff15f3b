"""What a shell command will do, as far as its text shows."""
