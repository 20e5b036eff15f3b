"""Tool calling for models that have none of their own."""
