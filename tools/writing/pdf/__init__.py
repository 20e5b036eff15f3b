"""Making PDF documents."""
