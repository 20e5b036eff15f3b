"""ask_human: the graph pauses before this runs, so all that is left is to pass the answer on."""

from ..core.errors import ToolError
from .base import Args, Preview, ToolContext
from .functions import builtin


def _preview(context: ToolContext, args: Args) -> Preview:
    if not args["inquire"].strip():
        raise ToolError("`inquire` is blank. Write the question in it.")
    if args["secret"] and not context.keeps_secrets:
        raise ToolError("A secret cannot be asked for here, because the server would store it.")
    return Preview(args["inquire"])


@builtin("read", preview=_preview)
async def ask_human(
    context: ToolContext, inquire: str, options: list[str] | None = None, secret: bool = False
) -> str:
    """Ask the user a question and wait for the answer. Set `secret` for a password or key."""
    return context.reply or "The user gave no answer. That approves nothing."
