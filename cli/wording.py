"""Words that the plain and the styled output share."""

from ..core.results import Result, Usage

_STOPPED = {
    "max_steps": "Stopped at the step limit.",
    "budget": "Stopped at the token budget.",
    "stuck": "Stopped, because it was going in circles.",
    "gave_up": "The model gave up.",
}
_FILES_LISTED = 10


def stopped(result: Result) -> str:
    return _STOPPED.get(result.reason or "", "Stopped.")


def files(result: Result) -> tuple[list[str], str]:
    """The files to list, and a line that counts the rest."""
    rest = len(result.files) - _FILES_LISTED
    return result.files[:_FILES_LISTED], f"… and {rest} more files" if rest > 0 else ""


def tokens(usage: Usage) -> str:
    """Empty if the endpoint reported none."""
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" * (usage != Usage())


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"
