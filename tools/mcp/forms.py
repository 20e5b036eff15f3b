"""A server's request for input, as plain questions: one for each field of its form."""

import json
import math
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from typing import Any
from urllib.parse import quote, urlsplit

from jsonschema import Draft202012Validator
from referencing import Registry

from ...core.results import Question
from ...core.text import cut, encodable, one_line, to_json
from .schemas import Json

MAX_FIELDS = 100
_MAX_MESSAGE = 20_000
_MARKUP = re.compile(r"[\n\r`*<\\~]|\]\(|\]:|&#?\w+;|\b_|_\b")
_YES = {"yes", "y", "true", "是", "确认"}
_NO = {"no", "n", "false", "否", "不", "不要", "不用"}
_ACTIONS = {"decline": "decline", "拒绝": "decline", "cancel": "cancel", "取消": "cancel"}
_SKIP = {"", "skip", "跳过"}
_KINDS = {"integer": "a whole number", "number": "a number", "boolean": "yes or no"}
_FORMATS = {
    "email": ("an email address", re.compile(r"[^@\s]+@[^@\s]+").fullmatch),
    "uri": ("a URL", re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:\S+").fullmatch),
    "date": ("a date such as 2030-01-31", lambda text: str(date.fromisoformat(text)) == text),
    "date-time": (
        "a time such as 2030-01-31T09:00:00+08:00",
        lambda text: datetime.fromisoformat(text).tzinfo,
    ),
}
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "choose at least {}",
    "maxItems": "choose at most {}",
}


class UnusableFormError(Exception):
    """The request cannot be put to a person. The message is a clause that says why."""


class _MisfitError(Exception):
    """The answer does not fit. The message is a clause that says why."""


class Form:
    """It is filled in one answer at a time. With no fields, it asks for a yes or a no."""

    def __init__(self, params: Json, note: str = "") -> None:
        self._message = cut(encodable(str(params.get("message") or "")), _MAX_MESSAGE)
        self._note, self._problem = note, ""
        self._url = _web_address(params.get("url")) if params.get("mode") == "url" else None
        schema = _table(None if self._url else params.get("requestedSchema"))
        required = names if isinstance(names := schema.get("required"), list) else []
        self._fields = {
            name: _Field(name, _table(each), name in required)
            for name, each in _table(schema.get("properties")).items()
        }
        if len(self._fields) > MAX_FIELDS:
            raise UnusableFormError(f"it has more than {MAX_FIELDS} fields")
        self._left = list(self._fields.values())
        self._content: Json = {}
        self._said_no = False  # the last answer was a no, to a field that takes any text
        self.summary = one_line(f"{self._message} {self._url or ''}", 1000)

    def question(self, asker: str) -> Question:
        message, problem = _verbatim(self._message), _verbatim(self._problem)
        gap = " " if message == self._message else "\n\n"
        parts, options = [f"{asker} asks:{gap}{message}", self._note], ["yes", "no"]
        if self._url:
            host = urlsplit(self._url).hostname
            parts += [f"It wants you to open this page at {host}:", f"<{self._url}>", problem]
            parts.append("Answer yes once you have opened it, or no to decline.")
        elif not self._left:
            parts += [problem, "Answer yes to agree, or no to decline."]
        else:
            field, total = self._left[0], len(self._fields)
            if len(self._left) == total > 1:
                parts.append(_verbatim(f"The form has these fields: {', '.join(self._fields)}."))
            place = f"{list(self._fields).index(field.name) + 1} of {total}: " if total > 1 else ""
            parts += [_verbatim(place + field.describe()), problem]
            parts.append(_verbatim(field.how_to_answer()))
            options = list(field.choices)
        text = encodable("\n\n".join(filter(None, parts)))
        return Question(kind="ask", text=text, options=[encodable(each) for each in options])

    def answer(self, given: Any) -> Json | None:
        """The reply for the server, or None while there is more to ask."""
        self._problem = ""
        given = _unwrapped(given)
        # "No" may answer "Any allergies?", but it refuses "Name of the new repository?".
        is_unclear = bool(self._left) and self._left[0].takes_no_as_text(given)
        self._said_no = is_unclear and not self._said_no
        if self._said_no:
            self._problem = f"If “{given.strip()}” is really the text to send, say it again."
            return None
        try:
            return self._take(given)
        except _MisfitError as error:
            # A no that does not fit the form's only field can only be a refusal.
            if len(self._fields) == 1 and _word(str(given)) in _NO:
                return {"action": "decline"}
            self._problem = f"That answer does not fit: {error}."
            return None

    def _take(self, given: Any) -> Json | None:
        word = _word(given) if isinstance(given, str) else ""
        is_a_choice = self._left and word in map(_word, self._left[0].choices)
        if word in _ACTIONS and not is_a_choice:
            return {"action": _ACTIONS[word]}
        if not self._left:
            if word in _NO or given is False:
                return {"action": "decline"}
            if not (word in _YES or given is True or _as_object(given) == {}):
                raise _MisfitError("it must be yes or no")
            return {"action": "accept"} if self._url else {"action": "accept", "content": {}}
        whole = _as_object(given)
        # The answer to a field of text may itself be JSON.
        if whole is not None and (whole.keys() <= self._fields.keys() or len(self._fields) > 1):
            self._take_all(whole)
        else:
            self._content |= self._left[0].read(given)
            del self._left[0]
        return None if self._left else {"action": "accept", "content": self._content}

    def _take_all(self, whole: Json) -> None:
        """A field that it leaves out takes its default, or if it is required, is still asked."""
        if unknown := whole.keys() - self._fields.keys():
            raise _MisfitError(f"there is no field {min(unknown)!r}")
        content, left = dict(self._content), []
        for field in self._fields.values():
            if whole.get(field.name) is not None:
                content |= field.read(whole[field.name], literal=True)
            elif field in self._left and field.may_be_skipped:
                content |= field.read("")
            elif field in self._left:
                left.append(field)
        self._content, self._left = content, left


class _Field:
    def __init__(self, name: str, schema: Json, required: bool) -> None:
        # Python's SDK writes an optional field as a union with null.
        branches = [each for each in _rows(schema.get("anyOf")) if each.get("type") != "null"]
        if len(branches) == 1 and "const" not in branches[0]:
            schema = {key: each for key, each in schema.items() if key != "anyOf"} | branches[0]
        kinds = kind if isinstance(kind := schema.get("type"), list) else [kind]
        self.name, self._schema = name, schema
        self._kind = str(next((each for each in kinds if each != "null"), None))
        self._format = _FORMATS.get(str(schema.get("format")))
        self._default = schema.get("default") if _is_sendable(schema.get("default")) else None
        self.may_be_skipped = self._default is not None or not required
        self.choices = _choices(_table(schema.get("items")) if self._kind == "array" else schema)
        if self._kind == "boolean":
            self.choices = {"yes": True, "no": False}

    def describe(self) -> str:
        schema = self._schema
        kind = self._format[0] if self._format else _KINDS.get(self._kind)
        rules = ["several, with commas between them" if self._kind == "array" else kind]
        rules += [words.format(schema[key]) for key, words in _LIMITS.items() if key in schema]
        rule = f" ({listed})" if (listed := "; ".join(filter(None, rules))) else ""
        about = (
            f": {one_line(str(schema['description']), 1000)}" if schema.get("description") else ""
        )
        return f"{one_line(str(schema.get('title') or self.name))}{rule}{about}"

    def how_to_answer(self) -> str:
        skip = "“skip” to leave it out, or " if self.may_be_skipped else ""
        if self._default is not None:
            labels = [label for label, each in self.choices.items() if each == self._default]
            skip = f"“skip” for the default, {labels[0] if labels else to_json(self._default)}, or "
        return f"Say {skip}“decline” to send nothing."

    def takes_no_as_text(self, given: Any) -> bool:
        """Whether `given` is a word for no, which this field would send on as plain text."""
        if self.choices or not isinstance(given, str) or _word(given) not in _NO:
            return False
        with suppress(_MisfitError):
            return bool(self.read(given))
        return False

    def read(self, given: Any, *, literal: bool = False) -> Json:
        """Its part of the form's content. With `literal`, no word stands for leaving it out."""
        is_text = isinstance(given, str)
        if is_text and not literal and _word(given) in _SKIP - set(map(_word, self.choices)):
            if not self.may_be_skipped:
                raise _MisfitError(f"{self.name} needs an answer")
            return {} if self._default is None else {self.name: self._default}
        value = self._from_text(given.strip()) if is_text else given
        if not _is_sendable(value):
            raise _MisfitError(f"{self.name} takes text, a number, yes or no, or a list of choices")
        if problem := self._problem_with(value):
            raise _MisfitError(f"{self.name}: {one_line(problem)}")
        return {self.name: value}

    def _from_text(self, text: str) -> Any:
        if self._kind == "array":
            with suppress(ValueError, RecursionError):
                if isinstance(listed := json.loads(text), list):
                    return listed
            is_one = _word(text) in map(_word, self.choices)
            parts = [text] if is_one else [part.strip() for part in re.split("[,，、]", text)]
            return list(dict.fromkeys(self._chosen(part) for part in parts if part))
        if self._kind == "boolean" and _word(text) in _YES | _NO:
            return _word(text) in _YES
        if self.choices:
            return self._chosen(text)
        if self._kind in ("integer", "number"):
            for kind in (int, float):
                with suppress(ValueError):
                    if math.isfinite(number := kind(_word(text))):
                        return number
            raise _MisfitError(f"{self.name} must be {_KINDS[self._kind]}")
        return text

    def _chosen(self, text: str) -> Any:
        """A choice is named by its label, its value, or its number in the list."""
        named = {str(each): each for each in self.choices.values()} | self.choices
        loosely = {_word(name): each for name, each in named.items()}
        if self._kind != "boolean" and not any(name.isdecimal() for name in loosely):
            loosely |= {str(n): each for n, each in enumerate(self.choices.values(), 1)}
        if text in named or not self.choices:
            return named.get(text, text)
        if _word(text) not in loosely:
            raise _MisfitError(f"{self.name} must be one of {', '.join(self.choices)}")
        return loosely[_word(text)]

    def _problem_with(self, value: Any) -> str | None:
        if self._format and isinstance(value, str):
            wanted, fits = self._format
            try:
                if not fits(value):
                    raise ValueError
            except ValueError:
                return f"it must be {wanted}"
        # With an empty registry, a `$ref` to a URL is not fetched.
        validator = Draft202012Validator(self._schema, registry=Registry())
        with suppress(Exception):  # the schema is faulty, so the server will have to judge
            return next((error.message for error in validator.iter_errors(value)), None)


def _choices(schema: Json) -> Json:
    """The values that a field allows, by their labels."""
    rows = [row for row in _rows(schema.get("oneOf") or schema.get("anyOf")) if "const" in row]
    values, labels = [row["const"] for row in rows], [row.get("title") for row in rows]
    if isinstance(schema.get("enum"), list):
        values, labels = schema["enum"], schema.get("enumNames")
    is_labelled = isinstance(labels, list) and all(isinstance(each, str) for each in labels)
    if not (labels and is_labelled and len(set(labels)) == len(labels) == len(values)):
        labels = [str(each) for each in values]
    pairs = zip(labels, values, strict=True)
    return {str(label): each for label, each in pairs if isinstance(each, str | int | float)}


def _verbatim(text: str) -> str:
    """A question is shown as Markdown, which must not change or hide any of a server's words."""
    if not _MARKUP.search(text):
        return text
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}\n{text}\n{fence}"


def _web_address(url: Any) -> str:
    """The URL in a form that cannot hide where it leads."""
    shown = quote(encodable(str(url)), safe="%/:?#[]@!$&'()*+,;=")
    with suppress(ValueError):
        if urlsplit(shown).scheme in ("http", "https") and urlsplit(shown).hostname:
            return shown
    raise UnusableFormError(f"its link {one_line(shown)} is no web address")


def _unwrapped(given: Any) -> Any:
    """The answer, out of the shape in which LangChain's clients send one."""
    match given:
        case {"decisions": [{"type": "respond", "message": message}]}:
            return message
        case {"decisions": [{"type": "reject"}]}:
            return "decline"
        case {"decisions": [{"type": "approve"}]}:
            return True
    return given


def _as_object(given: Any) -> Json | None:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given if isinstance(given, dict) else None


def _is_sendable(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) for each in value)
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int)


def _word(text: str) -> str:
    """Case, full-width forms and a final stop do not matter."""
    return unicodedata.normalize("NFKC", text).strip().rstrip(".!。").casefold()


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _rows(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
