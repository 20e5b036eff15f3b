"""Reading a PDF."""

from .pages import is_pdf, page_picture, pdf_attachments, pdf_reading, pdf_text

__all__ = ["is_pdf", "page_picture", "pdf_attachments", "pdf_reading", "pdf_text"]
