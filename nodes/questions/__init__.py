"""What a person's answer means."""
