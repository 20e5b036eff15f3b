"""Writing Word documents. python-docx has no footnotes, lists or equations, so this is XML."""
