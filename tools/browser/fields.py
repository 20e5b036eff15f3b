"""Putting a value into a field of any kind. Imports Playwright, so import it late."""

import asyncio
import tempfile
import time
from pathlib import Path
from typing import Any

from playwright.async_api import ElementHandle, Error, JSHandle, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from ...core.errors import ToolError
from ...core.text import one_line
from ...safety.opening import read_checked
from .steps import MAX_UPLOAD_BYTES

READY_MS = 3_000
_ON = ("true", "yes", "on", "1", "checked", "check", "x")
_OFF = ("false", "no", "off", "0", "unchecked", "uncheck", "")
_FORMATS = {
    "date": "2026-01-31",
    "time": "13:45",
    "datetime-local": "2026-01-31T13:45",
    "month": "2026-01",
    "week": "2026-W05",
    "color": "#ff8800",
    "number": "1234.5",
    "range": "a number within its range",
}
# A label, or a wrapper around one field, stands for that field.
_FIELD = """e => {
    if (e.isContentEditable || /checkbox|radio|switch/.test(e.role)) return e;
    const inner = e.querySelectorAll('input:not([type=hidden], [readonly]), select, textarea');
    return e.control ?? (inner.length === 1 ? inner[0] : e);
}"""
_DESCRIBE = """e => ({
    type: e.localName === 'input' ? e.type : e.localName, role: e.role, multiple: e.multiple,
    off: e.matches(':disabled, [readonly]:not([role=combobox]), [aria-disabled=true]'),
    editable: e.matches(':read-write'),
    opensList: e.matches('[role=combobox], [role=listbox], [aria-haspopup=listbox]'),
    options: [...e.options ?? []].map(o => [o.label, o.value, o.disabled]),
    radios: !!e.querySelector('[type=radio], [role=radio]'),
})"""
_IS_BOX = "e => e.matches('input:enabled:is([type=checkbox], [type=radio])')"
_IS_TICKED = "e => e.checked ?? e.ariaChecked === 'true'"
# Such a field drops or changes a value that it cannot read, so a copy of it is tried first.
_TAKES = """(e, wanted) => {
    const {value} = Object.assign(e.cloneNode(), {value: wanted});
    if (e.type === 'range') return Number(value) === Number(wanted);
    return e.type === 'color' ? value === wanted.toLowerCase() : value !== '';
}"""
_RADIOS = """e => e.type === 'radio' && e.name
    ? [...e.getRootNode().querySelectorAll('[type=radio]')]
        .filter(other => other.name === e.name && other.form === e.form)
    : [...(e.closest('[role=radiogroup]') ?? e).querySelectorAll('[type=radio], [role=radio]')]
        .filter(each => !each.parentElement.closest('[role=radio]'))"""
_NAMES = """radios => radios.map(e => [
    (e.ariaLabel || e.labels?.[0]?.innerText || e.innerText).trim(), e.value ?? '', !!e.disabled
])"""
_COMPLAINT = """(e, wanted) => {
    e.dispatchEvent(new KeyboardEvent('keyup', {bubbles: true}));  // some pages only hear keys
    if (e.maxLength >= 0 && wanted.length > e.maxLength)
        return `It takes only ${e.maxLength} characters, so the rest is missing.`;
    return wanted && e.validationMessage || '';
}"""
# A form's submit button stands for its one file field: to click it would send the form empty.
_FILE_FIELD = """e => {
    if ((e.control ?? e).type === 'file') return e.control ?? e;
    const inner = (e.type === 'submit' && e.form || e).querySelectorAll('input[type=file]');
    return inner.length === 1 ? inner[0] : null;
}"""


async def set_value(target: Locator, values: list[str], *, choose: bool) -> str:
    """Returns what the page dislikes about the value. Raises `ToolError` if it did not go in.

    With `choose`, text that is typed into a combo box also picks the suggestion that equals it.
    """
    found = await target.evaluate_handle(_FIELD, timeout=READY_MS)
    field, text = found.as_element(), ", ".join(values)
    assert field
    about = await field.evaluate(_DESCRIBE)
    kind = about["role"] if about["role"] in ("checkbox", "switch", "radio") else about["type"]
    if about["off"]:
        raise ToolError("It is disabled or read-only.")
    if kind == "file":  # only a step that names its files in the approval may send any
        raise ToolError("It takes files. Use upload.")
    if kind == "select":
        if len(values) > 1 and not about["multiple"]:
            raise ToolError("It takes only one option.")
        chosen = [_index(about["options"], value) for value in values]
        # Forced, because pages hide the real list behind one of their own making.
        await field.select_option(index=chosen, force=True)
    elif kind == "radio" or about["radios"]:
        await _set_radio(field, text, is_one=kind == "radio")
    elif kind in ("checkbox", "switch"):
        if text.lower() not in (*_ON, *_OFF):
            raise ToolError(f"It takes true or false, not {text!r}.")
        await _tick(field, text.lower() in _ON)
    elif about["editable"] or kind in _FORMATS:
        complaint = await _type(field, kind, text)
        if choose and text and about["role"] == "combobox":
            await _pick(field, text, required=False)
        return complaint
    elif choose and about["opensList"]:
        await click(target)
        await _pick(field, text, required=True)
    else:
        raise ToolError("It is not a field. Give the ref of one, or click it.")
    return ""


async def _type(field: ElementHandle, kind: str, text: str) -> str:
    if kind in _FORMATS and text and not await field.evaluate(_TAKES, text := text.strip()):
        raise ToolError(f"It does not take {text!r}. Write it as {_FORMATS[kind]}.")
    try:
        await field.fill(text, timeout=READY_MS)
    except PlaywrightTimeout:
        raise ToolError("It is hidden, so nothing was typed.") from None
    return await field.evaluate(_COMPLAINT, text)


async def _set_radio(field: ElementHandle, text: str, *, is_one: bool) -> None:
    """`text` names a button of the group, or says "true" of the one that `field` is."""
    radios = await field.evaluate_handle(_RADIOS)
    names = await radios.evaluate(_NAMES)
    is_label = any(text.casefold() == name.casefold() for name, _, _ in names)  # as "Yes" may be
    if is_one and not is_label and text.lower() in (*_ON, *_OFF):
        return await _tick(field, text.lower() in _ON)
    return await _tick(await radios.get_property(str(_index(names, text))), True)


def _index(options: list[list[Any]], wanted: str) -> int:
    """Each option is a label, a value, and whether it is disabled."""
    for plain in (str, lambda text: " ".join(text.casefold().split())):
        for column in (0, 1):
            for index, option in enumerate(options):
                if plain(option[column]) == plain(wanted) and not option[2]:
                    return index
    labels = one_line(", ".join(label or value for label, value, off in options if not off), 1000)
    raise ToolError(f"There is no option {wanted!r}. The options are: {labels}.")


async def _tick(box: JSHandle, wanted: bool) -> None:
    if await box.evaluate(_IS_TICKED) != wanted:
        await box.evaluate("e => e.click()")  # styled boxes are hidden or covered, so no mouse
        deadline = time.monotonic() + READY_MS / 1000
        while await box.evaluate(_IS_TICKED) != wanted:  # some change once the server has agreed
            if time.monotonic() > deadline:
                raise ToolError("It was clicked, and did not change.")
            await asyncio.sleep(0.05)


async def _pick(field: ElementHandle, text: str, *, required: bool) -> None:
    """Choose from a list that the page draws itself."""
    frame = await field.owner_frame()
    assert frame
    options = frame.get_by_role("option").and_(frame.locator(":not(option)"))
    try:
        wanted = options.and_(frame.get_by_role("option", name=text, exact=True))
        await wanted.first.click(timeout=READY_MS if required else READY_MS / 2)
    except PlaywrightTimeout:
        offered = one_line(", ".join(await options.all_inner_texts()), 1000) or "none"
        if required:
            await frame.page.keyboard.press("Escape")  # or the open list would cover other fields
            raise ToolError(f"There is no option {text!r}. The options are: {offered}.") from None
        if offered != "none" and await field.get_attribute("aria-expanded") == "true":
            raise ToolError(f"It was typed, but is none of the suggestions: {offered}.") from None


async def click(target: Locator) -> None:
    is_box = await target.evaluate(_IS_BOX, timeout=READY_MS)
    try:
        # Apart from the click, so that "covered" is not mistaken for "the server is slow".
        await target.click(trial=True, timeout=READY_MS / 6 if is_box else READY_MS)
    except PlaywrightTimeout:
        if is_box:  # it lies under the picture of a box that the page draws
            return await target.evaluate("e => e.click()")
        raise ToolError(
            "It is disabled, hidden or covered, so nothing was clicked. Take a snapshot."
        ) from None
    return await target.click()


async def set_files(target: Locator, files: list[Path], folder: Path) -> None:
    """Chromium reads a file only when the form is sent, so it gets copies of what was approved."""
    copies = [await asyncio.to_thread(_copy, file, folder) for file in files]
    field = (await target.evaluate_handle(_FILE_FIELD, timeout=READY_MS)).as_element()
    if field is None:
        try:
            async with target.page.expect_file_chooser(timeout=READY_MS) as opening:
                await click(target)
            field = (await opening.value).element
        except PlaywrightTimeout:
            try:
                return await target.drop({"files": copies}, timeout=READY_MS)
            except Error:
                raise ToolError(
                    "It was clicked, but opened no file chooser and takes no dropped files."
                ) from None
    about = await field.evaluate(_DESCRIBE)
    if about["off"]:
        raise ToolError("It is disabled.")
    if len(copies) > 1 and not about["multiple"]:
        raise ToolError("It takes only one file.")
    await field.set_input_files(copies)


def _copy(file: Path, folder: Path) -> Path:
    copy = Path(tempfile.mkdtemp(dir=folder)) / file.name
    copy.write_bytes(read_checked(file, MAX_UPLOAD_BYTES))
    return copy
