"""Word documents as Markdown, read straight from their XML."""

from .document import docx_text

__all__ = ["docx_text"]
