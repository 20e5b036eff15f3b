"""What the forms do. Each is a plain function that runs in a thread, and says what to show next."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...agent.mcp_prompts import expanded
from ...core.errors import UsageError
from ...core.results import Question
from ...core.text import size
from ..files import MAX_UPLOAD_BYTES, workspace_at, workspace_of
from ..uploads import Upload, placed
from . import setup
from .desk import Desk, new_thread
from .rendering import as_text, link
from .words import Translate

Next = dict[str, str]  # `go`: the address to open, or `tell`: a line for the person
RELOAD: Next = {"go": ""}


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    files: list[Upload]
    say: Translate

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()


def send(desk: Desk, form: Form) -> Next:
    """A new task, or a word to the one that runs."""
    thread, text, _ = form["thread"] or new_thread(), form.fields.get("text", "").strip(), form.say
    agent = desk.agent_of(thread)
    if sum(len(data) for _name, data in form.files) > MAX_UPLOAD_BYTES:
        limit = _("Files may be {size} in all. Put larger ones in the folder, and name them.")
        raise UsageError(limit.format(size=size(MAX_UPLOAD_BYTES)))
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
        asked = desk.agent.glance(thread).result.question
        # Words that were typed before a question appeared, here or in another tab, are no answer.
        if (asked.id if asked else "") != form["question"]:
            raise UsageError(
                _("The thread has moved on. Look at it, and send this again if it fits.")
            )
        if asked and asked.secret:
            raise UsageError(_("It waits for a secret. Type that in the box above."))
    else:
        choose(desk, Form({**form.fields, "thread": thread}, [], _))
    folder = _folder(form, desk) if not form["thread"] else None
    task = expanded(desk.agent, text, thread)
    if form["thread"]:
        workspace = workspace_of(desk.agent, thread)
    else:
        workspace = workspace_at(desk.agent, (folder or desk.agent.settings.workspace).resolve())
    with placed(form.files, workspace) as files:
        desk.agent.start(task.text, thread=thread, files=[*files, *task.files], workspace=folder)
    return {} if form["thread"] else {"go": link("/thread", id=thread)}


def _folder(form: Form, desk: Desk) -> Path | None:
    if not form["folder"]:
        return None
    folder = desk.agent.settings.workspace / Path(form["folder"]).expanduser()
    # A new folder is made, but a slip of the hand must not make a whole tree of them.
    if not folder.parent.is_dir():
        raise UsageError(form.say("There is no folder {name}.").format(name=folder.parent))
    return folder


def choose(desk: Desk, form: Form) -> Next:
    """The thread's model, mode and profile. What was left as it was is not fixed for the thread."""
    thread = form["thread"]
    now = desk.agent.settings_of(thread)
    changes: dict[str, Any] = {
        name: form[name]
        for name in ("model", "mode", "profile")
        if name in form.fields and form[name] != (getattr(now, name) or "")
    }
    if changes.get("model") == "":
        changes["model"] = "local"
    if changes:
        desk.agent.switch(thread, **changes)
    return {}


def answer(desk: Desk, form: Form) -> Next:
    """With the question's id, so that it is answered once, whichever tab is first."""
    thread, question = form["thread"], form["question"]
    asked = desk.agent.glance(thread).result.question
    if not (asked and asked.id == question):
        raise UsageError(form.say("That question has already been answered."))
    if form["edited"]:
        desk.agent.start_resume(thread, question=question, edit=_edit(asked, form))
    else:
        desk.agent.start_resume(thread, form.fields.get("answer", ""), question=question)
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
            raise UsageError(form.say("{name} must be JSON.").format(name=name)) from None
    return edit


def resume(desk: Desk, form: Form) -> Next:
    desk.agent.start_resume(form["thread"])
    return {}


def stop(desk: Desk, form: Form) -> Next:
    desk.agent_of(form["thread"]).cancel(form["thread"])
    return {}


def undo(desk: Desk, form: Form) -> Next:
    is_redo, _ = bool(form["redo"]), form.say
    undone = desk.agent.undo(form["thread"], earlier=not is_redo, redo=is_redo)
    told = _("Put back: {restored}. Removed: {removed}.")
    told = told.format(restored=len(undone.restored), removed=len(undone.removed))
    left = [f"{Path(path).name}: {why}" for path, why in list(undone.left_alone.items())[:5]]
    if left:
        told += f"\n{_('Left alone:')} " + "; ".join(left)
    if undone.unrecorded_steps:
        told += f"\n{_('Some steps had no snapshot, so their changes stay.')}"
    return {"tell": told}


def delete(desk: Desk, form: Form) -> Next:
    desk.agent.delete(form["thread"])
    return {"go": "/"}


def dismiss(desk: Desk, form: Form) -> Next:
    desk.inbox.dismiss(form["id"])
    return {}


def remember(desk: Desk, form: Form) -> Next:
    if form["forget"]:
        desk.agent.memory.forget(form["was"])
    else:
        desk.agent.memory.add(form["text"], replaces=form["was"])
    return RELOAD


def revoke(desk: Desk, form: Form) -> Next:
    thread = form["thread"] or None
    for rule in desk.agent.rules(thread):
        if (rule.rule, rule.source, rule.text) == (form["rule"], form["source"], form["text"]):
            desk.agent.revoke(rule, thread)
    return RELOAD


def schedule(desk: Desk, form: Form) -> Next:
    settings: dict[str, Any] = {}
    if form["replace"]:  # it may have settings that the form has no field for
        settings = next((s.settings for s in desk.schedules.all() if s.name == form["name"]), {})
    names = ("model", "mode", "profile", "check", "max_steps", "token_budget", "cost_budget")
    given: dict[str, Any] = {name: form[name] for name in names} | {
        "workspace": _folder(form, desk)
    }
    given |= {
        name: [*filter(None, map(str.strip, form[name].split("\n")))] for name in ("allow", "deny")
    }
    settings = {name: value for name, value in (settings | given).items() if value}
    where = {"name": form["name"] or None, "timezone": form["timezone"] or None}
    desk.schedules.add(
        form["cron"], form["task"], replace=bool(form["replace"]), **where, **settings
    )
    return {"go": "/schedules"}


def change_schedule(desk: Desk, form: Form) -> Next:
    schedules, name = desk.schedules, form["name"]
    if form["do"] == "run":
        started = schedules.start(name)
        return {"go": link("/thread", id=started[0]) if started else "/inbox"}
    changes = {"pause": schedules.pause, "resume": schedules.resume, "remove": schedules.remove}
    if form["do"] not in changes:
        raise UsageError("A schedule can be run, paused, resumed or removed.")
    changes[form["do"]](name)
    return {"go": "/schedules"}


def download_model(desk: Desk, _: Form) -> Next:
    desk.download.start(desk.defaults())
    return {}


def use_key(desk: Desk, form: Form) -> Next:
    before = desk.defaults()
    setup.use_hosted(before, form["provider"], form["model"], form["key"], form["url"])
    if not str(desk.defaults().model).endswith(form["model"]):
        return {
            "tell": form.say(
                "It is saved, but --model or AMANU_MODEL comes first. Start without it."
            )
        }
    return {"go": "/"}


def sign_in(desk: Desk, form: Form) -> Next:
    """Each step of signing in to an MCP server, and out of it."""
    name, login = form["name"], desk.logins.get(form["name"])
    if form["do"] == "paste":
        if login is None:
            raise UsageError(form.say("That sign-in has ended. Start it again."))
        login.paste(form["address"])
        return {}
    if form["do"] not in ("start", "cancel", "out"):
        raise UsageError("A sign-in can be started, given an address, cancelled or ended.")
    if login:
        desk.logins.pop(name, None)
        login.cancel()
    if form["do"] == "start":
        desk.logins[name] = desk.agent.start_mcp_login(name)
    elif form["do"] == "out":
        desk.agent.logout_mcp(name)
    return {}


ACTIONS: dict[str, Callable[[Desk, Form], Next]] = {
    each.__name__.replace("_", "-"): each
    for each in (
        *(send, choose, answer, resume, stop, undo, delete, dismiss, remember, revoke),
        *(schedule, change_schedule, download_model, use_key, sign_in),
    )
}
