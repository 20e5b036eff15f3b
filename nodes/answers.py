"""What a person's words mean for a question. Pure functions."""

from typing import Any

from ..core.results import Question
from ..core.state import Decision
from ..core.text import encodable

_YES = {"yes", "y", "是", "确认"}
_NO = {"no", "n", "否", "skip", ""}
_SKIPPED = "This call was cut off, so its outcome is unknown. It was skipped, not run again."


def interrupt_value(question: Question) -> dict[str, Any]:
    """The question; an approval also has LangChain's shape, which chat clients know."""
    value = question.model_dump(exclude={"id"})
    if question.kind == "approval" and (call := question.call):
        allowed = ["approve", "edit", "reject"]
        request = {"name": call.name, "args": call.args, "description": question.text}
        value["action_requests"] = [request]
        value["review_configs"] = [{"action_name": call.name, "allowed_decisions": allowed}]
    return value


def read_answer(question: Question, answer: Any) -> Decision | None:
    """Read a plain string or LangChain's `decisions` shape. None if it is neither."""
    if isinstance(answer, str):
        word = answer.strip().rstrip(".!。！").casefold()
        if question.kind == "approval" and word in _YES:
            return _decision(question, "approve")
        if question.kind == "approval" and word == "always":
            return _decision(question, "always")
        if question.kind == "uncertain" and word in ("retry", "重试"):
            return _decision(question, "retry")
        return typed_answer(question, answer)
    match answer:
        case {"decisions": [{"type": "respond" | "reject"} as given]}:
            message = given.get("message") or ""
            return typed_answer(question, message) if isinstance(message, str) else None
        case {"decisions": [{"type": "approve"}]} if question.kind != "ask":
            return _decision(question, "approve" if question.kind == "approval" else "retry")
        case {"decisions": [{"type": "edit", "edited_action": {"args": dict(args)} as action}]}:
            name = question.call and question.call.name
            if question.kind == "approval" and action.get("name", name) == name:
                return {**_decision(question, "approve"), "args": args}
    return None


def typed_answer(question: Question, text: str) -> Decision:
    """Words that answer a question but permit nothing."""
    text = encodable(text).strip()
    if question.kind == "ask":
        return _decision(question, "respond", text)
    reason = "" if text.casefold() in _NO else f" The user said: {text}"
    if question.kind == "uncertain":
        return _decision(question, "skip", _SKIPPED + reason)
    return _decision(question, "refuse", f"The user refused this call. It did not run.{reason}")


def unattended_answer(question: Question) -> Decision:
    if question.kind == "ask":
        text = "This run is unattended and nobody can answer. Use your judgement, or stop."
        return _decision(question, "respond", text)
    if question.kind == "uncertain":
        return _decision(question, "skip", _SKIPPED)
    text = "Refused: this call needs approval and nobody can give it. It did not run."
    return _decision(question, "refuse", text)


def _decision(question: Question, kind: Any, text: str = "") -> Decision:
    assert question.call
    return Decision(
        call_id=question.call.call_id,
        type=kind,
        args=question.call.args,
        text=text,
        shown=question.text,
    )
