"""Making PDF documents."""

from ...base import Tool
from .generate_pdf import generate_pdf

TOOLS: list[Tool] = [generate_pdf]
