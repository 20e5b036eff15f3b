"""Writing a web page that is one file."""
