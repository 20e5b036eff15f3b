"""The version of what is stored: the tables, the state's fields and the nodes' names."""

from ..core.errors import StoreError

FORMAT = 1


def check_format(found: int, place: object, otherwise: str) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{place} has format {found}, and this Amanu reads up to format {FORMAT}. "
            f"Upgrade Amanu, or {otherwise}."
        )
