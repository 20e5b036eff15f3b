"""All the built-in checks of one answer."""

import asyncio

from ...core.history import is_small_model
from ...core.results import AnswerCheck
from ...core.state import Outcome, State
from ...core.text import encodable, to_json
from ..context.briefing import briefed
from ..run_context import RunContext
from . import silence
from .citations import check_urls
from .files import check_files
from .form import check_form
from .numbers import check_numbers
from .record import TaskRecord, texts_in
from .untouched import check_untouched

# After a failure of these the model gets a chance to repair its answer. The others only report.
CLAIMS = ("files", "urls", "numbers", "form")
_BRIEFED = ("instructions", "home_instructions", "memory")
_WHOLE = 10**7  # bytes


async def builtin_checks(state: State, outcome: Outcome, run: RunContext) -> list[AnswerCheck]:
    if not run.settings.verify:
        return []
    said = outcome["answer"]
    if "output" in outcome:  # with no answer beside it, its JSON stands for one
        words = [said] * (not said.startswith(("{", "[")))
        said = "\n".join([*words, *texts_in(outcome["output"])])
    record = TaskRecord(state, said, run.tools)
    if record.actions and not run.tools:  # this process has made no request yet
        record = TaskRecord(
            state, said, await asyncio.to_thread(run.registry.offered, run.settings)
        )
    found = [await check_files(record, run.workspace)]
    if "://" in said:
        found.append(await asyncio.to_thread(_check_urls, record, run))
    if is_small_model(record.messages):
        found += [await asyncio.to_thread(check_numbers, record), check_form(record)]
        if not found[0] or found[0].passed:  # or both would tell of the same file
            found.append(await asyncio.to_thread(check_untouched, record, run.workspace))
    found += [
        silence.check_refusals(record, attended=run.settings.interactive),
        silence.check_uncertain(record, attended=run.settings.interactive),
        silence.check_failures(record),
        silence.check_children(record),
        silence.check_plan(record),
        silence.check_placeholders(record),
    ]
    if record.files:
        found.append(
            await asyncio.to_thread(silence.check_sizes, record, run.journal, run.scope.task)
        )
    hide = run.secrets.redact
    return [c.model_copy(update={"detail": hide(encodable(c.detail))}) for c in found if c]


def _check_urls(record: TaskRecord, run: RunContext) -> AnswerCheck | None:
    inherited = run.parent.get("messages", []) if run.parent else []
    settings, briefing = run.settings, record.state.get("briefing", {})
    told = [settings.system_prompt or "", settings.instructions, settings.next_step_prompt]
    told += [profile.instructions for profile in settings.applied_profiles]
    told += [briefed(part, briefing, run, _WHOLE) for part in _BRIEFED]
    told += [to_json(tool.schema) for tool in record.tools.values()]
    return check_urls(record, inherited, told)
