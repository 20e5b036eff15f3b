"""From a call's arguments to the step that it means, and to the words that approve that step."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import ToolError
from ...core.text import one_line, size, to_json
from ...safety.workspace import Workspace
from ..base import Args, Preview
from .dialogs import Answer
from .passwords import Passwords
from .snapshot import Element, site_of, stale
from .tree import FIELDS

ACTING = ("click", "type", "select", "press", "fill", "upload")
MAX_UPLOAD_BYTES = 100_000_000
_OTHER_NAMES = {"value": "text", "key": "text", "path": "paths", "file": "paths", "files": "paths"}
_OTHER_ACTIONS = {"goto": "open", "navigate": "open", "fill_form": "fill", "wait_for": "wait"}
_REF = re.compile(r"(?:.*\[ref=|[\s\[@]*(?:ref=)?)(e\d+)(?:\].*|\s*)")


@dataclass(frozen=True)
class Entry:
    """One field, and what goes into it."""

    ref: str
    element: Element
    values: list[str]  # several only for a list that takes several
    files: list[Path] = field(default_factory=list)


@dataclass
class Step:
    action: str
    url: str = ""
    ref: str = ""  # for `fill`, the button to click at the end
    text: str = ""
    entries: list[Entry] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # fields that cannot even be tried
    answer: Answer | None = None

    @property
    def acts(self) -> bool:
        return self.action in ACTING or self.answer is not None

    @property
    def identity(self) -> tuple[str, ...]:
        """What a second try has in common with the first."""
        return self.ref or self.url, *([] if self.ref else [each.ref for each in self.entries])


def as_meant(given: Args) -> Args:
    """The arguments as the schema has them, from the other ways in which models send them."""
    args = {_OTHER_NAMES.get(key, key): value for key, value in given.items() if value is not None}
    if (action := str(args.get("action"))) in _OTHER_ACTIONS:
        action = args["action"] = _OTHER_ACTIONS[action]
    for key in ("paths", "fields"):
        if not args.get(key):
            args.pop(key, None)
    for key in ("text", "dialog"):
        if isinstance(args.get(key), int | float):
            args[key] = to_json(args[key])
    if action == "upload" and "paths" not in args and "text" in args:
        args["paths"] = args.pop("text")
    if action == "fill" and not args.keys() & {"fields", "ref"} and "text" in args:
        args["fields"] = args.pop("text")
    for key in args.keys() & {"paths", "fields"}:
        if isinstance(args[key], str) and args[key].lstrip().startswith(("[", "{")):
            with suppress(ValueError):
                args[key] = json.loads(args[key])
    if isinstance(args.get("paths"), str):
        args["paths"] = [args["paths"]]
    if isinstance(args.get("fields"), list):
        with suppress(StopIteration, TypeError):  # it is left as it is, to be refused
            args["fields"] = dict([_pair(each) for each in args["fields"]])
    return args


def _pair(item: Args) -> tuple[str, Any]:
    name = next(item[key] for key in ("ref", "label", "name") if key in item)
    return name, next(item[key] for key in ("value", "text", "checked", "paths") if key in item)


def bare(ref: str | None) -> str:
    """Models also send a ref as the snapshot shows it, as `[ref=e7]`."""
    found = _REF.fullmatch(ref or "")
    return found[1] if found else (ref or "").strip()


def find(wanted: str, elements: Mapping[str, Element], *, fields_only: bool = False) -> str:
    """The ref of the element that a ref or a label names."""
    if re.fullmatch(r"e\d+", ref := bare(wanted)):
        if ref not in elements:
            raise stale(ref)
        return ref

    def plain(name: str) -> str:
        return " ".join(name.casefold().split()).strip(" *:：")

    named = {r: e for r, e in elements.items() if e.name and plain(e.name) == plain(wanted)}
    fields = [r for r, e in named.items() if e.role in FIELDS or e.takes_files]
    pressed = [r for r, e in named.items() if e.role in ("button", "link")]
    found = (fields if fields_only else pressed) or list(named)
    if len(found) > 1:
        raise ToolError(f"{wanted!r} could be {' or '.join(found[:9])}. Give the ref.")
    if not found:
        raise stale(repr(wanted))
    return found[0]


def acting_step(args: Args, elements: Mapping[str, Element], workspace: Workspace) -> Step:
    """Raises `ToolError` if it cannot work, so that nobody is asked to approve it."""
    action, wanted, text, paths = args["action"], args["ref"], args["text"], args["paths"]
    if action == "fill" and not args["fields"] and wanted:
        action = "upload" if paths else "type"
    if action == "fill":
        return _form(args, elements, workspace)
    if action == "upload":
        if not paths:
            raise ToolError("upload needs `paths`, and the `ref` of the file field or its button.")
        ref = find(wanted, elements, fields_only=True) if wanted else _file_field(elements)
        return Step(action, entries=[Entry(ref, elements[ref], [], _files(paths, workspace))])
    if action == "press" and text:
        return Step(action, ref=find(wanted, elements) if wanted else "", text=text)
    if not wanted or (text is None and action != "click"):
        raise ToolError(f"{action} needs `ref`{'' if action == 'click' else ' and `text`'}.")
    if action == "click":
        return Step(action, ref=find(wanted, elements))
    ref = find(wanted, elements, fields_only=True)
    values = [text or ""]
    files = _files(values, workspace) if elements[ref].takes_files else []
    return Step("upload" if files else action, entries=[Entry(ref, elements[ref], values, files)])


def _form(args: Args, elements: Mapping[str, Element], workspace: Workspace) -> Step:
    step, fields = Step("fill"), dict(args["fields"] or {})
    if args["paths"]:
        fields[_file_field(elements)] = args["paths"]
    if not fields:
        raise ToolError('fill needs `fields`, such as {"e3": "Ann", "e5": true, "e8": "cv.pdf"}.')
    for wanted, value in fields.items():
        given = [
            each for each in (value if isinstance(value, list) else [value]) if each is not None
        ]
        values = [each if isinstance(each, str) else to_json(each) for each in given]
        try:
            element = elements[ref := find(wanted, elements, fields_only=True)]
            # A button or a drop zone takes files too, but a button may also open a list.
            may_take = element.role not in FIELDS and _are_files(values, workspace)
            files = _files(values, workspace) if element.takes_files or may_take else []
            step.entries.append(Entry(ref, element, values, files))
        except ToolError as error:
            step.failures.append(f"{wanted}: {str(error).replace(', so nothing was done', '')}")
    if not step.entries:
        raise ToolError("\n".join(["Nothing was filled.", *step.failures]))
    # Models also give the ref of the form itself, which is nothing to click.
    if args["ref"] and elements[ref := find(args["ref"], elements)].role not in ("form", *FIELDS):
        step.ref = ref
    return step


def _file_field(elements: Mapping[str, Element]) -> str:
    refs = [ref for ref, element in elements.items() if element.takes_files]
    if len(refs) != 1:
        some = f": {' or '.join(refs)}" if refs else ""
        raise ToolError(
            f"Give the `ref` of the file field, or of the button that picks files{some}."
        )
    return refs[0]


def _are_files(values: list[str], workspace: Workspace) -> bool:
    with suppress(ToolError, OSError):
        return any(workspace.readable(each).is_file() for each in values)
    return False


def _files(paths: list[str], workspace: Workspace) -> list[Path]:
    files = [workspace.readable(path) for path in paths]
    for path, file in zip(paths, files, strict=True):
        if not file.is_file():
            what = "is a folder or a device, not a file" if file.exists() else "does not exist"
            raise ToolError(f"{path!r} {what}. list_files shows what there is.")
    if (total := sum(file.stat().st_size for file in files)) > MAX_UPLOAD_BYTES:
        raise ToolError(f"That is {size(total)}, over the limit of {size(MAX_UPLOAD_BYTES)}.")
    return files


def approval(
    step: Step, url: str, target: Element | None, passwords: Passwords, workspace: Workspace
) -> Preview:
    """`url` is the page's, and `target` is the element that `step.ref` names."""

    def shown(text: str) -> str:
        return one_line(passwords.hide(text), 200)

    def name(element: Element) -> str:
        frame = element.foreign_frame(url)
        return shown(element.label) + (f" in a frame from {site_of(frame)}" if frame else "")

    def content(entry: Entry) -> str:
        files = [f"{to_json(workspace.name(f))} ({size(f.stat().st_size)})" for f in entry.files]
        return ", ".join(files or map(to_json, entry.values or [""]))

    where, end = f"on {shown(url)}", f"{step.answer.clause(passwords) if step.answer else ''}?"
    if step.action == "fill":
        then = f", then click {name(target)}" if target and not step.failures else ""
        rows = [f"{name(e.element)}: {'upload ' * bool(e.files)}{content(e)}" for e in step.entries]
        text = "\n  ".join([f"Fill in the form {where}{then}{end}", *rows])
    elif step.entries:
        [entry], joint = step.entries, "with" if step.action == "upload" else "in"
        verb = step.action.capitalize()
        text = f"{verb} {content(entry)} {joint} {name(entry.element)} {where}{end}"
    elif step.action == "press":
        text = f"Press {to_json(step.text)}{f' in {name(target)}' if target else ''} {where}{end}"
    elif target:
        text = f"{step.action.capitalize()} {name(target)} {where}{end}"
    else:
        text = f"{'Go back' if step.action == 'back' else 'Wait'} {where}{end}"
    touched = [*(entry.element for entry in step.entries), *([target] if target else [])]
    files = [file for entry in step.entries for file in entry.files]
    # A frame from another site counts as the page, since that is where the input would go.
    page = next(filter(None, (each.foreign_frame(url) for each in touched)), url)
    labels = [each.label for each in touched]
    return Preview(text, depends_on=[text, url, *labels, *files], page=page)
