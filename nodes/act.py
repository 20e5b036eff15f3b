"""act: run the next call, or the next few if they only read. No other node runs tools."""

import asyncio
from collections.abc import Sequence

from langchain_core.messages import AnyMessage, ToolMessage

from ..core.concurrency import to_the_end
from ..core.history import facts, last_reply, open_calls
from ..core.results import Call, Question
from ..core.state import Decision, Outcome, State
from ..core.text import call_line, one_line
from ..storage.ledger import Attempt
from ..tools.terminate import terminate
from .calls.judge import Verdict, judge, next_question
from .calls.run import announce, execute, report
from .questions.replays import raised
from .run import Run

MAX_SIDE_BY_SIDE = 16


async def act(state: State, run: Run) -> State:
    history, step = state.get("messages", []), state.get("step", 0)
    calls, decision = open_calls(history), state.get("decision")
    if not calls:
        return {"question": None, "decision": None}
    await run.refresh_tools(step)
    # Judged again here: the disk may have changed since `think` looked.
    batch = await asyncio.to_thread(_next_batch, calls, state, run)
    first, earlier = batch[0], await run.ledger.read(calls[0].call_id)

    if kept := await _recover(first, earlier, run, step):
        results = [kept]
    elif question := _uncertainty(first, earlier, decision) or first.question:
        return {**raised(question, state, run), "decision": None}
    elif first.has_effects:
        results = [await _run_recorded(first, earlier, state, run)]
    else:
        results = await _run_side_by_side(batch, state, run)

    update: State = {"messages": [*results]}
    if any(facts(result).get("uncertain") for result in results):
        update["in_doubt"] = True
    if decision or state.get("question"):
        update |= {"question": None, "decision": None}
    if decision and decision["type"] == "always" and first.approved:
        if first.grant:
            update["grants"] = [*state.get("grants", []), first.grant]
        covered = (
            f"covers {one_line(first.grant)}" if first.grant else "counts as yes for this call"
        )
        run.notify(step, f"In this thread, `always` {covered}.")
    if first.tool is terminate:
        for call in calls[1:]:
            refused = Verdict(call, refusal="It did not run: the task had already ended.")
            update["messages"].append(await execute(refused, state, run))
        update["outcome"] = _ending(first, history)
    elif question := await next_question(state, update, run):
        update |= raised(question, state, run)
    return update


def _next_batch(calls: list[Call], state: State, run: Run) -> list[Verdict]:
    batch: list[Verdict] = []
    for call in calls[:MAX_SIDE_BY_SIDE]:
        verdict = judge(call, state, run)
        if verdict.has_effects or verdict.question or verdict.tool is terminate:
            return batch or [verdict]
        batch.append(verdict)
    return batch


async def _recover(verdict: Verdict, earlier: Attempt, run: Run, step: int) -> ToolMessage | None:
    """The result of a call that finished just before a crash. A fork runs its calls afresh."""
    kept = earlier.results.get(verdict.call.call_id)
    if not kept or await run.ledger.was_forked(earlier, run.checkpoint):
        return None
    announce(verdict.call, run, step)
    report(verdict.call, kept, run, step)
    return kept


def _unfinished_tries(call: Call, earlier: Attempt) -> int:
    return earlier.tries if earlier.was_cut_off(call.call_id) else 0


def _uncertainty(verdict: Verdict, earlier: Attempt, decision: Decision | None) -> Question | None:
    call = verdict.call
    if not (tries := _unfinished_tries(call, earlier)):
        return None
    # The text names the try, so that a `retry` given for one does not cover the next.
    which = f"Try {tries} of this call" if tries > 1 else "This call"
    asked = f"{which} was cut off, and may or may not have taken effect. Retry it or skip it?"
    if decision and decision["call_id"] == call.call_id and decision["shown"].startswith(asked):
        return None
    text = f"{asked}\n{call_line(call.name, call.args, 2000)}"
    return Question(kind="uncertain", text=text, options=["retry", "skip"], call=call)


async def _run_recorded(verdict: Verdict, earlier: Attempt, state: State, run: Run) -> ToolMessage:
    tries = _unfinished_tries(verdict.call, earlier) + 1

    async def record(message: ToolMessage | None) -> None:
        attempt = Attempt(run.checkpoint, {verdict.call.call_id: message}, tries=tries)
        await run.ledger.write(attempt, state)

    await record(None)
    return await execute(verdict, state, run, record)


async def _run_side_by_side(batch: list[Verdict], state: State, run: Run) -> list[ToolMessage]:
    results: dict[str, ToolMessage | None] = {verdict.call.call_id: None for verdict in batch}

    async def one(verdict: Verdict) -> ToolMessage:
        message = results[verdict.call.call_id] = await execute(verdict, state, run)
        return message

    try:
        return await asyncio.gather(*map(one, batch))
    except asyncio.CancelledError:
        # Keep what had finished.
        await to_the_end(run.ledger.write(Attempt(run.checkpoint, results, only_reads=True)))
        raise


def _ending(verdict: Verdict, history: Sequence[AnyMessage]) -> Outcome:
    reply = last_reply(history)
    answer = verdict.args["answer"].strip() or (reply.text.strip() if reply else "")
    if verdict.args["status"] == "failure":
        return {"status": "stopped", "reason": "gave_up", "answer": answer}
    return {"status": "finished", "reason": None, "answer": answer}
