"""Reading a PDF."""

from ..reading import encrypted
from .pages import is_pdf, page_picture, pdf_attachments, pdf_reading, pdf_text

__all__ = ["encrypted", "is_pdf", "page_picture", "pdf_attachments", "pdf_reading", "pdf_text"]
