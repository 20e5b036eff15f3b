"""Email and SMS."""
