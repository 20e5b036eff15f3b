"""The fonts that Typst draws with, in a PDF and in the picture of an SVG."""

from functools import cache
from importlib import resources

import typst


@cache
def fonts(*, system: bool) -> typst.Fonts:
    """The system's are a last resort, so that a document looks the same on every machine."""
    folders = [str(resources.files(name)) for name in ("manimgx_fonts", "manimgx_fonts_cjk")]
    return typst.Fonts(include_system_fonts=system, font_paths=folders)
