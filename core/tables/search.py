"""[search]"""

from .base import Table


class Search(Table):
    pass
