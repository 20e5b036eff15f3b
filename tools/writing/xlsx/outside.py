"""Refusing a formula that would reach outside the workbook when someone opens it.

A table often holds text from a web page or a stranger's file, so such a formula could send the
workbook's figures away or start a program. This module gives the refusal and its reason. Behind it,
formulas.py lets through only the functions and the forms of reference that it knows.
"""

import re
import unicodedata
from collections.abc import Container

# From Excel, its macro sheets, LibreOffice and Google Sheets.
_FUNCTIONS = re.compile(
    r"WEBSERVICE|FILTERXML|HYPERLINK|IMAGE|RTD|DDE|CALL|REGISTER(\.ID)?|EXEC(UTE)?|EVALUATE|RUN"
    r"|INITIATE|POKE|FOPEN|FWRITE(LN)?|FREAD(LN)?|FILES|SQL\.\w+|GET\.\w+|INFO|PY|COPILOT|AI|GEMINI"
    r"|STOCKHISTORY|FIELDVALUE|TRANSLATE|DETECTLANGUAGE|CUBE\w+|IMPORT\w+|GOOGLE\w+"
)
# MAP and its kin take a function by its bare name. Shorter names may be columns or variables.
_HANDED_ON = re.compile(r"(?i)_xleta\..*|(_xlfn\.)?(WEBSERVICE|HYPERLINK|INDIRECT|STOCKHISTORY)")
_PREFIXES = re.compile(r"^(_XLFN\.|_XLWS\.|_XLPM\.|_XLETA\.|COM\.MICROSOFT\.)+")
_PIECES = re.compile(
    r"""(?P<text>"(?:[^"]|"")*")
    |(?P<sheet>'(?:[^']|'')*'|[^\s"'(),;+\-*/^&=<>{}!@%]++)\s*(?P<mark>!|(?<=')\#)
    |(?P<name>[\w.]++)\s*(?P<call>\()?
    |'(?:[^']|'')*'""",
    re.VERBOSE,
)
_ONE_TEXT = re.compile(r'\s*"((?:[^"]|"")*)"\s*[,;)]')
_ADDRESS = re.compile(r"(?:('(?:[^']|'')+'|[\w.]+)!)?[$A-Za-z0-9:]+")


def reaches_outside(formula: str, sheets: Container[str]) -> str:
    """How it does so, in words that follow "it", or nothing. `sheets` are in lower case."""
    bare = re.sub(r"\"[^\"]*\"|'[^']*'", "", formula)
    if "!" in bare.partition("|")[2]:
        return "talks to another program (DDE)"
    for piece in _PIECES.finditer(formula):
        if piece["sheet"]:
            if reason := _foreign(piece["sheet"], sheets):
                return reason
        elif piece["call"] or _HANDED_ON.fullmatch(piece["name"] or ""):
            arguments = formula[piece.end() :] if piece["call"] else ""
            if reason := _call(piece["name"], arguments, sheets):
                return reason
    return ""


def unquoted(sheet: str) -> str:
    return sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet


def _foreign(sheet: str, sheets: Container[str]) -> str:
    # `#REF!` is an error's name. Jan:Mar names a run of sheets, and A1:Jan!B2 ends in one.
    name = unquoted(sheet)
    parts = [part for part in name.split(":") if part]
    if len(parts) > 1 and re.fullmatch(r"\$?[A-Za-z]{1,3}\$?\d+", sheet.partition(":")[0]):
        del parts[0]
    if re.fullmatch(r"(?i)#(REF|NUM|NULL|VALUE)", sheet) or name.lower() in sheets:
        return ""
    if ":" in name and parts and all(part.lower() in sheets for part in parts):
        return ""
    return f"refers to {name!r}, which is not a sheet here, so Excel would look for such a file"


def _call(spelt: str, arguments: str, sheets: Container[str]) -> str:
    name = _PREFIXES.sub("", unicodedata.normalize("NFKC", spelt).upper())
    if name == "HYPERLINK":
        return "calls HYPERLINK (for a link, write `[text](url)`)"
    if _FUNCTIONS.fullmatch(name) or name.startswith(("_XLL.", "_XLUDF.")):
        return f"calls {name}"
    literal = _ONE_TEXT.match(arguments)
    if name == "CELL" and (not literal or literal[1].lower() in ("filename", "address")):
        return "calls CELL, which can tell where the file is kept"
    if name == "INDIRECT":
        address = literal and _ADDRESS.fullmatch(literal[1])
        if not address or (address[1] and unquoted(address[1]).lower() not in sheets):
            return "gives INDIRECT an address that could name another file (use INDEX)"
    return ""
