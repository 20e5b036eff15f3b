"""What the forms do. Each is a plain function that runs in a thread, and says what to show next."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...agent.attachments import MAX_FILES
from ...agent.ids import new_thread_id
from ...agent.mcp_prompts import expanded
from ...core.errors import UsageError
from ...core.results import Question
from ...core.text import size
from ...display.wording import is_vague_yes
from ..files import MAX_UPLOAD_BYTES, workspace_at, workspace_of
from ..uploads import Upload, placed
from . import setup
from .app_state import AppState
from .rendering import as_text, link
from .words import in_language, message_in

Next = dict[str, str]  # `go`: the address to open, or `tell`: a line for the person
RELOAD: Next = {"go": ""}
_LEFT_ALONE_TOLD = 5


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    files: list[Upload]
    language: str  # of the page that sent it

    def translate(self, text: str) -> str:
        return in_language(self.language)(text)

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()


def send(state: AppState, form: Form) -> Next:
    """Start a task, answer the waiting question, or steer the task that runs."""
    thread, _ = form["thread"] or new_thread_id(), form.translate
    text = form["text"]
    agent = state.agent_of(thread)
    if sum(len(data) for _name, data in form.files) > MAX_UPLOAD_BYTES:
        limit = _("Files may be {size} in all. Put larger ones in the workspace, and name them.")
        raise UsageError(limit.format(size=size(MAX_UPLOAD_BYTES)))
    if len(form.files) > MAX_FILES:
        raise UsageError(_("A message takes up to {n} files.").format(n=MAX_FILES))
    if not text:
        raise UsageError(_("Say what you want done."))
    if agent.is_running(thread):
        if form.files:
            raise UsageError(_("Files cannot be added while it works. Stop it first, or wait."))
        with suppress(UsageError):  # it has just ended, so this becomes the next task
            agent.steer(thread, text)
            return {}
        list(agent.watch(thread))
    if form["thread"]:
        _check_as_answer(state.agent.glance(thread).result.question, form)
    else:
        choose(state, Form({**form.fields, "thread": thread}, [], form.language))
    folder = _folder(form, state) if not form["thread"] else None
    task = expanded(state.agent, text, thread)
    if form["thread"]:
        workspace = workspace_of(state.agent, thread)
    else:
        workspace = workspace_at(state.agent, (folder or state.agent.settings.workspace).resolve())
    with placed(form.files, workspace) as files:
        state.agent.start(task.text, thread=thread, files=[*files, *task.files], workspace=folder)
    return {} if form["thread"] else {"go": link("/thread", id=thread)}


def _check_as_answer(asked: Question | None, form: Form) -> None:
    """A message answers the question that waits, unless the person cannot have meant it so."""
    _ = form.translate
    # Words that were typed before a question appeared, here or in another tab, are no answer.
    if (asked.id if asked else "") != form["question"]:
        raise UsageError(_("The thread has moved on. Look at it, and send this again if it fits."))
    if asked and asked.secret:
        raise UsageError(_("It waits for a secret. Type that in the box above."))
    if asked and is_vague_yes(asked, form["text"]):
        raise UsageError(_("To approve, press Approve. Other words would refuse the call."))


def _folder(form: Form, state: AppState) -> Path | None:
    if not form["folder"]:
        return None
    folder = state.agent.settings.workspace / Path(form["folder"]).expanduser()
    # A new folder is made, but a slip of the hand must not make a whole tree of them.
    if not folder.parent.is_dir():
        raise UsageError(form.translate("There is no folder {name}.").format(name=folder.parent))
    return folder


def choose(state: AppState, form: Form) -> Next:
    """Switch the thread's model, mode or profile. An unchanged one still follows the settings."""
    thread = form["thread"]
    now = state.agent.settings_of(thread)
    changes: dict[str, Any] = {
        name: form[name]
        for name in ("model", "mode", "profile")
        if name in form.fields and form[name] != (getattr(now, name) or "")
    }
    if changes.get("model") == "":
        changes["model"] = "local"
    if changes:
        state.agent.switch(thread, **changes)
    return {}


def answer(state: AppState, form: Form) -> Next:
    """The form names its question, so that only the first of two tabs can answer it."""
    thread, question = form["thread"], form["question"]
    asked = state.agent.glance(thread).result.question
    if not (asked and asked.id == question):
        raise UsageError(form.translate("That question has already been answered."))
    if form["edited"]:
        state.agent.start_resume(thread, question=question, edit=_edit(asked, form))
    else:
        state.agent.start_resume(thread, form.fields.get("answer", ""), question=question)
    return {}


def _edit(asked: Question, form: Form) -> dict[str, Any]:
    """Only what the person changed, since a text box alters line endings and control characters."""
    edit = {}
    for name, was in (asked.call.args if asked.call else {}).items():
        if (text := form.fields.get(f"arg:{name}")) is None or text == as_text(was):
            continue
        try:
            edit[name] = text if isinstance(was, str) else json.loads(text)
        except (ValueError, RecursionError):
            raise UsageError(form.translate("{name} must be JSON.").format(name=name)) from None
    return edit


def resume(state: AppState, form: Form) -> Next:
    state.agent.start_resume(form["thread"])
    return {}


def stop(state: AppState, form: Form) -> Next:
    state.agent_of(form["thread"]).cancel(form["thread"])
    return {}


def undo(state: AppState, form: Form) -> Next:
    is_redo, _ = bool(form["redo"]), form.translate
    undone = state.agent.undo(form["thread"], earlier=not is_redo, redo=is_redo)
    told = _("Restored: {restored}. Removed: {removed}.")
    told = told.format(restored=len(undone.restored), removed=len(undone.removed))
    for path, reason in list(undone.left_alone.items())[:_LEFT_ALONE_TOLD]:
        line = _("Left alone ({reason}): {name}")
        told += "\n" + line.format(reason=message_in(form.language, reason), name=Path(path).name)
    if (more := len(undone.left_alone) - _LEFT_ALONE_TOLD) > 0:
        told += "\n" + _("{n} more").format(n=more)
    if undone.unrecorded_steps:
        told += f"\n{_('Some steps had no snapshot, so their changes stay.')}"
    return {"tell": told}


def delete(state: AppState, form: Form) -> Next:
    state.agent.delete(form["thread"])
    return {"go": "/"}


def dismiss(state: AppState, form: Form) -> Next:
    state.inbox.dismiss(form["id"])
    return {}


def remember(state: AppState, form: Form) -> Next:
    if form["forget"]:
        state.agent.memory.forget(form["was"])
    else:
        state.agent.memory.add(form["text"], replaces=form["was"])
    return RELOAD


def revoke(state: AppState, form: Form) -> Next:
    thread = form["thread"] or None
    for rule in state.agent.rules(thread):
        if (rule.rule, rule.source, rule.text) == (form["rule"], form["source"], form["text"]):
            state.agent.revoke(rule, thread)
    return RELOAD


def schedule(state: AppState, form: Form) -> Next:
    settings: dict[str, Any] = {}
    if form["replace"]:  # it may have settings that the form has no field for
        settings = next((s.settings for s in state.schedules.all() if s.name == form["name"]), {})
    names = ("model", "mode", "profile", "check", "max_steps", "token_budget", "cost_budget")
    given: dict[str, Any] = {name: form[name] for name in names} | {
        "workspace": _folder(form, state)
    }
    given |= {
        name: [*filter(None, map(str.strip, form[name].split("\n")))] for name in ("allow", "deny")
    }
    settings = {name: value for name, value in (settings | given).items() if value}
    where = {"name": form["name"] or None, "timezone": form["timezone"] or None}
    state.schedules.add(
        form["cron"], form["task"], replace=bool(form["replace"]), **where, **settings
    )
    return {"go": "/schedules"}


def change_schedule(state: AppState, form: Form) -> Next:
    schedules, name = state.schedules, form["name"]
    if form["do"] == "run":
        started = schedules.start(name)
        return {"go": link("/thread", id=started[0]) if started else "/inbox"}
    changes = {"pause": schedules.pause, "resume": schedules.resume, "remove": schedules.remove}
    if form["do"] not in changes:
        raise UsageError(form.translate("A schedule can be run, paused, resumed or removed."))
    changes[form["do"]](name)
    return {"go": "/schedules"}


def download_model(state: AppState, _: Form) -> Next:
    state.download.start(state.defaults())
    return {}


def use_key(state: AppState, form: Form) -> Next:
    chosen = setup.Hosted(form["provider"], form["model"], form["key"], form["url"])
    setup.use_hosted(state.defaults(), chosen, form.language)
    if not str(state.defaults().model).endswith(form["model"]):
        text = form.translate(
            "It is saved, but --model or AMANU_MODEL comes first. Start without it."
        )
        return {"tell": text}
    return {"go": "/"}


def sign_in(state: AppState, form: Form) -> Next:
    """Each step of signing in to an MCP server, and out of it."""
    name, login = form["name"], state.logins.get(form["name"])
    if form["do"] == "paste":
        if login is None:
            raise UsageError(form.translate("That sign-in has ended. Start it again."))
        login.paste(form["address"])
        return {}
    if form["do"] not in ("start", "cancel", "out"):
        text = form.translate("A sign-in can be started, given an address, cancelled or ended.")
        raise UsageError(text)
    if login:
        state.logins.pop(name, None)
        login.cancel()
    if form["do"] == "start":
        state.logins[name] = state.agent.start_mcp_login(name)
    elif form["do"] == "out":
        state.agent.logout_mcp(name)
    return {}


ACTIONS: dict[str, Callable[[AppState, Form], Next]] = {
    each.__name__.replace("_", "-"): each
    for each in (
        *(send, choose, answer, resume, stop, undo, delete, dismiss, remember, revoke),
        *(schedule, change_schedule, download_model, use_key, sign_in),
    )
}
