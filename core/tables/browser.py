"""[browser]"""

from .base import Table


class Browser(Table):
    pass
