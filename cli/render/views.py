"""Choosing between styled and plain output, and feeding either with a run."""

import logging
from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeAlias

from ...core.events import AnyEvent, Done
from ...core.results import Result
from ...core.text import printable
from ..terminal import can_draw
from .plain_view import PlainView

if TYPE_CHECKING:
    from .styled_view import StyledView

View: TypeAlias = "PlainView | StyledView"
Events = Generator[AnyEvent, None, None]


def view_for(args: Namespace) -> View:
    # A log would be written across the spinner.
    if args.json or args.verbose or not can_draw():
        return PlainView(as_json=args.json, has_schema=bool(getattr(args, "output_schema", None)))
    from .styled_view import StyledView

    return StyledView()


def watch(events: Events, view: View) -> Result:
    with view.running(), closing(events):
        for event in events:
            view.show(event)
            if isinstance(event, Done):
                return event.result
    raise AssertionError("every stream ends with `done`")


@contextmanager
def verbose_log() -> Iterator[None]:
    logger, handler = logging.getLogger("amanu"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    handler.format = lambda record, plain=handler.format: printable(plain(record))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
