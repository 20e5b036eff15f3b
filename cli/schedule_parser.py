"""The options of `schedule`, `inbox` and `prune`. It imports no library, so --help is quick."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_schedules(command: Callable[[str, str], ArgumentParser]) -> None:
    schedule = command("schedule", "run tasks at set times")
    schedule.epilog = (
        "example: amanu schedule add '0 9 * * 1-5' 'Summarise new.csv' --name daily. "
        "What is due is run by `amanu web`, or by `amanu schedule run` from cron or a timer."
    )
    add = schedule.add_argument
    actions = ["list", "add", "remove", "run", "pause", "resume"]
    add("action", nargs="?", choices=actions, default="list")
    add("words", nargs="*", metavar="WORD", help="CRON and TASK for add, and otherwise a NAME")
    add("--name", help="for a new schedule (default: from its task)")
    add("--timezone", "--tz", metavar="ZONE", help="such as Europe/Paris (default: this machine's)")
    add("--replace", action="store_true", help="replace the schedule of that name")

    inbox = command("inbox", "list the waiting questions, and what went wrong while you were away")
    add = inbox.add_argument
    add("action", nargs="?", choices=["list", "dismiss"], default="list")
    add("words", nargs="*", metavar="ID", help="an item's id, or all")

    prune = command("prune", "delete old threads and their snapshots, to free disk space")
    add = prune.add_argument
    add(
        "--older-than",
        "--days",
        type=days,
        default=30,
        metavar="DAYS",
        help="since a thread last ran (default: 30)",
    )
    add("--dry-run", action="store_true", help="only say what would be freed")
    add("-y", "--yes", action="store_true", help="do not ask")


def days(text: str) -> float:
    return float(text.removesuffix("d"))
