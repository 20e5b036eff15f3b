import asyncio
import email
import email.policy
import socket
import ssl
import threading

import pytest
import trustme
from aiosmtpd.smtp import SMTP, AuthResult
from hypothesis import example, given
from hypothesis import strategies as st

from amanu.core.errors import ToolError
from amanu.core.settings.messages import Email
from amanu.safety.workspace import Workspace
from amanu.testing import call
from amanu.tools.messages.mail import compose

HELLO = {"to": ["a@example.com"], "subject": "Hi", "body": "Hello"}


class Inbox:
    """A real SMTP server's handler. `fault` says how it misbehaves."""

    def __init__(self):
        self.envelopes, self.logins, self.encrypted, self.fault = [], [], [], None

    def authenticate(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login, data.password))
        return AuthResult(success=data.password == b"123456", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.fault == "drop early":
            server.transport.abort()
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.fault == "spam":
            return "554 Looks like spam"
        self.envelopes.append(envelope)
        self.encrypted.append(server.transport.get_extra_info("ssl_object") is not None)
        if self.fault == "drop":
            server.transport.abort()
        if self.fault == "hang":
            await asyncio.sleep(600)
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        if self.fault == "drop late":
            server.transport.abort()
        return "221 Bye"


def parse(data):
    return email.message_from_bytes(data, policy=email.policy.default)


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
def serve(inbox, tmp_path):
    """Starts a server on loopback, and returns the settings that reach it."""
    loop, servers = asyncio.new_event_loop(), []
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def start(kind="none", name="127.0.0.1", **settings):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")

        def protocol():
            return SMTP(
                inbox,
                hostname="test",
                tls_context=context if kind == "starttls" else None,
                authenticator=inbox.authenticate,
                auth_require_tls=False,
                loop=loop,
            )

        opening = loop.create_server(
            protocol, "127.0.0.1", 0, ssl=context if kind == "tls" else None
        )
        servers.append(asyncio.run_coroutine_threadsafe(opening, loop).result())
        table = {
            "host": "127.0.0.1",
            "port": servers[-1].sockets[0].getsockname()[1],
            "security": kind,
            "sender": "小助手 <me@example.com>",
            "ca_file": tmp_path / "ca.pem",
        }
        return {"email": table | settings}

    async def stop():
        for server in servers:
            server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0.02)

    yield start
    asyncio.run_coroutine_threadsafe(stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_the_approved_message_arrives_encrypted_with_its_attachment(
    make_agent, serve, inbox, work, security
):
    (work / "Java学习路线.pdf").write_bytes(data := bytes(range(256)) * 8)
    body = "你好，\n.\n请查收。"
    mail = {"to": ["张三 <a@example.com>"], "subject": "学习路线", "body": body}
    agent = make_agent(
        call("send_email", **mail, attachments=["Java学习路线.pdf"]),
        "Sent.",
        **serve(security, password=123456),
    )
    asked = agent.run("Go")
    assert asked.question.text == (
        "Send this email?\nFrom: 小助手 <me@example.com>\nTo: 张三 <a@example.com>\n"
        f"Subject: 学习路线\nAttachments: Java学习路线.pdf (2 KB)\n\n{body}"
    )
    assert inbox.envelopes == []
    result = agent.resume(asked.thread, "yes")
    assert result.calls[0].output == "Sent to a@example.com, with Java学习路线.pdf."
    assert (inbox.logins, inbox.encrypted) == ([(b"me@example.com", b"123456")], [True])
    message = parse(inbox.envelopes[0].content)
    assert (message["To"], message["Subject"]) == ("张三 <a@example.com>", "学习路线")
    assert message.get_body().get_content().splitlines() == body.splitlines()
    (attached,) = message.iter_attachments()
    assert (attached.get_filename(), attached.get_content()) == ("Java学习路线.pdf", data)
    assert attached.get_content_type() == "application/pdf"


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("tls", {"ca_file": None}, "certificate is not trusted"),
        ("starttls", {"ca_file": None}, "certificate is not trusted"),
        ("starttls", {"name": "other.example"}, "certificate is not trusted"),
        ("none", {"security": None}, "STARTTLS"),
    ],
)
def test_the_password_never_goes_to_an_unverified_server(
    use_tool, serve, inbox, kind, changes, words
):
    error = use_tool("send_email", serve(kind, password="123456", **changes), **HELLO).error
    assert error.startswith("Nothing was sent")
    assert words in error
    assert (inbox.logins, inbox.envelopes) == ([], [])


def test_a_wrong_password_and_a_closed_port_name_the_settings(use_tool, serve):
    assert "email.password" in use_tool("send_email", serve(password="wrong"), **HELLO).error
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = serve(port=closed.getsockname()[1])
        assert "email.port" in use_tool("send_email", settings, **HELLO).error


def test_refused_recipients_are_reported(use_tool, serve, inbox):
    settings, to = serve(), ["nobody@example.com", "a@example.com", "A@example.com"]
    assert use_tool("send_email", settings, **HELLO | {"to": to}).output == (
        "Sent to a@example.com. NOT sent to: nobody@example.com (550 No such user)."
    )
    error = use_tool("send_email", settings, **HELLO | {"to": to[0]}).error
    assert error.startswith("Nothing was sent. Every recipient was refused")
    assert [envelope.rcpt_tos for envelope in inbox.envelopes] == [["a@example.com"]]


def test_a_bad_message_is_refused_before_anyone_is_asked(make_agent, serve, inbox, work, tmp_path):
    (tmp_path / "private").write_text("x")
    (work / "link").symlink_to(tmp_path / "private")
    with (work / "big").open("wb") as file:
        file.truncate(18_000_001)
    cases = [
        ({"subject": "Hi\r\nBcc: b@example.com"}, "one line"),
        ({"to": ["a@example.com\nBcc: b@example.com"]}, "not one email address"),
        ({"to": ["a@example.com, b@example.com"]}, "not one email address"),
        ({"to": ["boss@example.com <b@example.com>"]}, "not one email address"),
        ({"to": []}, "1 to 50"),
        ({"attachments": ["../private"]}, "outside the workspace"),
        ({"attachments": ["link"]}, "outside the workspace"),
        ({"attachments": ["missing"]}, "not a file"),
        ({"attachments": ["big"]}, "limit of 18 MB"),
    ]
    calls = [call("send_email", **HELLO | changes) for changes, _ in cases]
    result = make_agent(calls, "Could not.", **serve()).run("Go")
    for done, (_, words) in zip(result.calls, cases, strict=True):
        assert words in done.error
    assert inbox.envelopes == []


@given(subject=st.text(), name=st.text(max_size=60))
@example(subject="=?utf-8?q?a=0D=0ABcc:_b@example.com?=", name="Doe, John")
@example(subject="很长的 subject " * 30, name="王, 小明" * 12)
def test_no_text_adds_a_header_or_a_recipient(work, home, subject, name):
    settings, to = Email(sender="me@example.com"), [f"{name} <a@example.com>"]
    try:
        mail = compose(settings, Workspace(work, home), to, subject, "Hello", None)
    except ToolError:
        return
    message = parse(data := mail.as_bytes())
    assert data.isascii()
    assert message.keys()[:5] == ["From", "To", "Subject", "Date", "Message-ID"]
    assert (len(message), message["Subject"]) == (8, subject.strip())
    assert [each.addr_spec for each in message["To"].addresses] == ["a@example.com"]


@pytest.mark.parametrize("fault", ["drop", "hang"])
def test_a_mail_that_may_have_gone_is_not_sent_again_unasked(make_agent, serve, inbox, fault):
    inbox.fault = fault
    again = call("send_email", **HELLO | {"subject": "Hi again"})
    settings = serve(timeout=1 if fault == "hang" else 60)
    agent = make_agent(call("send_email", **HELLO), again, "Sent.", mode="trust", **settings)
    asked = agent.run("Go")
    assert "may have been sent" in asked.calls[0].error
    assert (asked.question.kind, len(inbox.envelopes)) == ("uncertain", 1)
    inbox.fault = None
    assert agent.resume(asked.thread, "retry").status == "finished"
    assert len(inbox.envelopes) == 2


@pytest.mark.parametrize(
    ("fault", "start"),
    [("spam", "Nothing was sent"), ("drop early", "Nothing was sent"), ("drop late", "Sent to")],
)
def test_an_outcome_that_is_known_is_not_uncertain(use_tool, serve, inbox, fault, start):
    inbox.fault = fault
    done = use_tool("send_email", serve(), **HELLO)
    assert (done.output or done.error).startswith(start)


def test_it_is_off_until_set_up_and_takes_a_password_typed_without_quotes(make_agent, home):
    def off(**settings):
        return next(t.off for t in make_agent(**settings).all_tools() if t.name == "send_email")

    assert "email.host" in off()
    assert "email.sender" in off(email={"host": "127.0.0.1"})
    assert "email.password" in off(email={"host": "127.0.0.1", "username": "me@example.com"})
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(
        '[email]\nhost = "127.0.0.1"\nsecurity = "SSL"\nusername = "1@example.com"\npassword = 123'
    )
    assert off() is None


def test_copies_are_approved_and_delivered_and_a_blind_one_is_in_no_header(
    make_agent, serve, inbox
):
    copies = {"cc": ["李四 <b@example.com>", "A@example.com"], "bcc": "c@example.com"}
    agent = make_agent(call("send_email", **HELLO, **copies), "Sent.", **serve())
    asked = agent.run("Go", thread="t").question.text
    assert "\nCc: 李四 <b@example.com>\nBcc: c@example.com\n" in asked
    agent.resume("t", "yes")
    (envelope,) = inbox.envelopes
    assert envelope.rcpt_tos == ["a@example.com", "b@example.com", "c@example.com"]
    assert parse(envelope.content)["Cc"] == "李四 <b@example.com>"
    assert b"c@example.com" not in envelope.content


@pytest.mark.parametrize(
    ("body", "is_html"),
    [
        ("<!DOCTYPE html><html><body><p>Total: <b>5</b></p></body></html>", True),
        ("<p>Total: <b>5</b></p>\n", True),
        ("Hello,<br>Total: <b>5</b><br>Ann", True),
        ("<p>Total: 5</p>\nAnn", True),
        ('<style>p {color: red}</style><p>Total: 5</p><img src="x.png">', True),
        ("Hi Bob,\n\nFigures:\n<table><tr><td>Total: 5</td></tr></table>", True),
        ("Total: 5. Paste this:\n```\n<p>x</p>\n```", False),
        ("Total: 5. Use a <p> tag, and close it with </p>.", False),
        ("Total: 5. The page has:\n<div>x</div>", False),
        ("<ann@example.com> wrote: Total: 5", False),
    ],
)
def test_a_body_in_html_is_sent_as_html_with_a_plain_twin(use_tool, serve, inbox, body, is_html):
    use_tool("send_email", serve(), **HELLO | {"body": body})
    message = parse(inbox.envelopes[0].content)
    shown = message.get_body(("html", "plain"))
    assert shown.get_content_subtype() == ("html" if is_html else "plain")
    assert shown.get_content().replace("<br>", " ").split() == body.replace("<br>", " ").split()
    assert "Total: 5" in message.get_body(("plain",)).get_content().replace("*", "")
