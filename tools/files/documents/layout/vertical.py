"""Chinese and Japanese that is written from top to bottom, in lines that go from right to left."""

from .phrases import Run

_FIRST_SQUARE_LETTER = "\u2e80"
_SHORTEST = 4  # letters; fewer are the heading of a narrow cell


def level_and_vertical(runs: list[Run]) -> tuple[list[Run], list[Run]]:
    """The vertical ones are placed as if the page were turned to the left."""
    chains: list[list[Run]] = []
    for run in runs:
        if len(run.text) <= 2 and chains and _is_below(run, chains[-1][-1]):
            chains[-1].append(run)
        else:
            chains.append([run])
    longest = max(map(len, chains), default=0)
    if longest < _SHORTEST:
        return runs, []
    # On a page of vertical text, the short end of a paragraph is vertical too.
    is_mostly = 2 * sum(len(each) for each in chains if len(each) >= _SHORTEST) > len(runs)
    level, vertical = [], []
    for chain in chains:
        first, text = chain[0], "".join(run.text.strip() for run in chain)
        if len(chain) >= (2 if is_mostly else _SHORTEST):
            vertical.append(Run(text, first.y - first.size, chain[-1].y, -first.left, first.size))
        else:
            level += chain
    return level, vertical


def _is_below(run: Run, above: Run) -> bool:
    letters = run.text.strip() + above.text.strip()
    is_square = len(letters) == 2 and min(letters) >= _FIRST_SQUARE_LETTER
    return (
        is_square and abs(run.left - above.left) < 1 and 0.8 < (run.y - above.y) / run.size < 1.12
    )
