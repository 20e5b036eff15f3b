"""Drawing a run in the notebook cell that started it."""

import contextvars
import threading
from typing import Any
from uuid import uuid4

from ..core.events import AnyEvent, Done
from ..core.results import RENDERERS, Result
from .cards import Bundle, result_card
from .children import Children
from .progress import Progress

REDRAW_SECONDS = 0.2


class LiveView:
    """One output of a cell. It is redrawn as events come, and ends as the result's card."""

    def __init__(self, shell: Any, thread: str | None, *, resumes: bool) -> None:
        self._shell, self._id, self._resumes = shell, uuid4().hex, resumes
        self._progress = Progress(thread)
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self.result: Result | None = None
        self._draw(self._progress.running(), update=False)

    @property
    def children(self) -> Children:
        return self._progress.children

    def add(self, event: AnyEvent) -> None:
        # Not before its first event: a resume that is refused must leave the question in view.
        if self._resumes:
            self._take_over(event.thread)
            self._resumes = False
        if isinstance(event, Done):
            return self._finish(event.result)
        with self._lock:
            self._progress.add(event)
            if self._timer is None:
                # By a timer, because a slow call's start is followed by no event to draw it on.
                # The kernel tells from the context which cell an output belongs to.
                redraw = contextvars.copy_context().run
                self._timer = threading.Timer(REDRAW_SECONDS, redraw, [self._redraw])
                self._timer.start()

    def _take_over(self, thread: str) -> None:
        """A resume covers the whole task, so it replaces the card that this cell has for it."""
        for view in _ENDED[::-1]:
            if view.result and view.result.thread == thread:
                self._progress.calls = {call.call_id: call for call in view.result.calls}
                self._progress.plan = view.result.plan
                self._progress.children = view.children
                view.withdraw()
                return  # any earlier card is that of an earlier task

    def _finish(self, result: Result) -> None:
        self.result = result
        self._end(self._progress.with_notices(result_card(result, self.children)))
        _ENDED.append(self)
        if _after_cell not in self._shell.events.callbacks["post_run_cell"]:
            self._shell.events.register("post_run_cell", _after_cell)

    def interrupt(self) -> None:
        self._end(self._progress.interrupted())

    def withdraw(self) -> None:
        """Take the card away, and leave only the notices."""
        self.result = None
        self._end(self._progress.with_notices())

    def _end(self, bundle: Bundle) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            self._draw(bundle)

    def _redraw(self) -> None:
        with self._lock:
            if self._timer:  # or the run ended while this waited for the lock
                self._timer = None
                self._draw(self._progress.running())

    def _draw(self, bundle: Bundle, *, update: bool = True) -> None:
        self._shell.display_pub.publish(bundle, transient={"display_id": self._id}, update=update)


_ENDED: list[LiveView] = []  # in the cell that is running


def _card(result: Result) -> Bundle:
    """A cell that ends in its result keeps the children, of which a `Result` has only a report."""
    view = next((each for each in _ENDED if each.result == result), None)
    return result_card(result, view.children if view else None)


RENDERERS["result"] = _card


def _after_cell(outcome: Any) -> None:
    """Only now is it known whether the cell ended in a result, and so showed its card again."""
    shown = getattr(outcome, "result", None)
    while _ENDED:
        view = _ENDED.pop()
        if isinstance(shown, Result) and shown == view.result:
            view.withdraw()
