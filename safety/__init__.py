"""What a call may touch, and when a person must agree first."""
