"""Markdown tables as an Excel workbook."""
