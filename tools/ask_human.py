"""ask_human: its preview is the question, so all that is left to run is to pass the answer on."""

from ..core.errors import ToolError
from ..core.results import Question
from .base import Args, Preview, ToolContext
from .functions import builtin


def _preview(context: ToolContext, args: Args) -> Preview:
    text, secret = args["inquire"], args["secret"]
    if not text.strip():
        raise ToolError("`inquire` is blank. Write the question in it.")
    if secret and not context.keeps_secrets:
        raise ToolError("A secret cannot be asked for here, because the server would store it.")
    question = Question(kind="ask", text="", options=args["options"] or [], secret=secret)
    return Preview(text, question=question)


@builtin("read", preview=_preview)
async def ask_human(
    context: ToolContext, inquire: str, options: list[str] | None = None, secret: bool = False
) -> str:
    """Ask the user a question and wait for the answer. Set `secret` for a password or key."""
    answer = context.answers[-1][1] if context.answers else ""
    return answer or "The user gave no answer. That approves nothing."
