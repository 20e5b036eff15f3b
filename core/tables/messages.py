"""[email] and [sms]"""

from .base import Table


class Email(Table):
    pass


class Sms(Table):
    pass
