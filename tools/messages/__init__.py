"""Email and SMS."""

from .send_email import send_email
from .sms import check_sms_code, send_sms, send_sms_code

TOOLS = [send_email, send_sms, send_sms_code, check_sms_code]
