"""After a takeover a server sends a run's command again, and it must not count twice.

The state keeps the ids of the latest runs that brought a message, or raised or answered a
question. A run that is among them has had its say: by now its command could only answer a
question that nobody has seen.
"""

from ...core.results import Question
from ...core.state import State
from ..run_context import RunContext

_RUNS_KEPT = 8


def is_replay(state: State, run: RunContext) -> bool:
    return run.run_id in state.get("runs", [])


def noted(state: State, run: RunContext) -> State:
    """The update that records this run. `Agent` replays nothing, and its runs have no id."""
    if run.run_id is None or is_replay(state, run):
        return {}
    return {"runs": [*state.get("runs", []), run.run_id][-_RUNS_KEPT:]}


def raised(question: Question, state: State, run: RunContext) -> State:
    """The update that sends the graph to `human` with a question."""
    return {"question": question.model_dump(), **noted(state, run)}
