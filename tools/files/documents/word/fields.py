"""Fields: a code such as `HYPERLINK "…"` or `FORMCHECKBOX`, and the result that Word shows."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from xml.etree.ElementTree import Element

from ..ooxml.marks import Marks, link, note
from ..ooxml.package import child, integer, is_on, value
from ..ooxml.symbols import symbol

# In a header the saved number is that of just one page, so a stand-in is given.
PAGE = "{page}"
_PAGE_NUMBERS = {"PAGE": PAGE, "NUMPAGES": "{pages}", "SECTIONPAGES": "{pages}"}
# These leave nothing on the page: entries for an index, and instructions to Word.
_UNSEEN = {"", "XE", "TC", "TA", "RD", "SET", "ASK", "ADVANCE", "PRIVATE", "ADDIN", "NEXT"}
_UNSEEN |= {"INCLUDEPICTURE", "SHAPE", "EMBED", "HYPERLINK", "IF"}


@dataclass
class Field:
    form: Element  # the settings of a form's check box, list or text input
    paragraph: Element  # where the field begins
    code: list[str] = field(default_factory=list)
    in_result: bool = False
    has_result: bool = False
    marks: Marks = ()
    is_page_number: bool = False

    @property
    def words(self) -> list[str]:
        found = re.findall(r'"([^"]*)"|(\S+)', "".join(self.code))
        return [quoted or bare for quoted, bare in found] or [""]

    def start_result(self) -> None:
        self.in_result = True
        name, *arguments = self.words
        self.is_page_number = name.upper() in _PAGE_NUMBERS
        if name.upper() == "HYPERLINK" and arguments and not arguments[0].startswith("\\"):
            place = _switch(arguments, "\\l")
            self.marks = link(arguments[0][:2000] + f"#{place[:200]}" * bool(place))

    def drawn(self) -> str:
        """What Word draws for a field that has no saved result."""
        name, *arguments = self.words
        match name.upper():
            case "FORMCHECKBOX":
                box = child(self.form, "checkBox")
                state = "default" if box.find("checked") is None else "checked"
                return "☒" if is_on(box, state) else "☐"
            case "FORMDROPDOWN":
                choices = child(self.form, "ddList")
                chosen = integer(value(choices, "result") or value(choices, "default"))
                entries = choices.findall("listEntry")[chosen : chosen + 1]
                return "".join(each.get("val", "") for each in entries)
            case "FORMTEXT":
                default = "" if self.in_result else value(self.form, "textInput", "default")
                return default or "____"
            case "SYMBOL" if arguments:
                return symbol(_code(arguments[0]), _switch(arguments, "\\f"))
            case "MACROBUTTON" | "GOTOBUTTON":
                return " ".join(arguments[1:])
            case unseen if unseen in _UNSEEN:
                return ""
        return _PAGE_NUMBERS.get(name.upper()) or note("Field", "".join(self.code))


def _switch(arguments: list[str], name: str) -> str:
    return dict(pairwise(arguments)).get(name, "")


def _code(text: str) -> int:
    return int(text, 16) if re.fullmatch(r"0[xX][\da-fA-F]+", text) else integer(text)
