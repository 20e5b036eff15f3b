"""Fitting tables to A4 pages, for the PDF, the Word document and a printed web page."""
