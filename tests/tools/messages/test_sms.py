import base64
import json
import logging
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from amanu import Agent
from amanu.testing import ScriptedEndpoint, call
from amanu.tools.messages import codes
from amanu.tools.messages.providers import sign_aliyun

PHONE = "+8613800138000"
SECRET = "a-long-provider-secret"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        fields = dict(parse_qsl(body or urlsplit(self.path).query))
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, **fields))
        accepted = {"sid": "SM1", "body": fields.get("Body"), "Code": "OK", "BizId": "9^0"}
        status, reply = (
            self.server.replies.pop(0)(fields) if self.server.replies else (200, accepted)
        )
        if status:
            data = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Stands in for either provider. It accepts everything, once `replies` has run out."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.replies = [], []

    def settings(self, provider="twilio", **changes):
        twilio = {"account_sid": "AC1", "auth_token": SECRET, "sender": 15005550006}
        aliyun = {"access_key_id": "id", "access_key_secret": SECRET, "sign_name": "小助手"}
        aliyun |= {"text_template": "SMS_1", "code_template": "SMS_2"}
        table = {"provider": provider, "base_url": f"http://127.0.0.1:{self.server_port}"}
        return {"sms": table | (twilio if provider == "twilio" else aliyun) | changes}

    @property
    def code(self):
        last = self.seen[-1]
        return re.search(r"\d{6}", getattr(last, "Body", None) or last.TemplateParam)[0]

    @property
    def wrong_code(self):
        return "0" + self.code[1:]


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_twilio_gets_the_approved_text(make_agent, provider):
    sms = call("send_sms", to="+86 138-0013-8000", text="你好 & bye")
    agent = make_agent(sms, "Sent.", **provider.settings())
    asked = agent.run("Go")
    assert (asked.question.text, provider.seen) == (f"Send this SMS to {PHONE}?\n你好 & bye", [])
    assert "id SM1" in agent.resume(asked.thread, "yes").calls[0].output
    (seen,) = provider.seen
    assert seen.path == "/2010-04-01/Accounts/AC1/Messages.json"
    assert (seen.To, seen.From, seen.Body) == (PHONE, "+15005550006", "你好 & bye")
    assert base64.b64decode(seen.headers["authorization"].split()[1]).decode() == f"AC1:{SECRET}"


def test_the_aliyun_signature_matches_the_published_example():
    parameters = {
        "RegionId": "cn-shanghai",
        "ImageId": "win2019_1809_x64_dtc_zh-cn_40G_alibase_20230811.vhd",
    }
    headers = {
        "host": "ecs.cn-shanghai.aliyuncs.com",
        "x-acs-action": "RunInstances",
        "x-acs-version": "2014-05-26",
        "x-acs-date": "2023-10-26T10:22:32Z",
        "x-acs-signature-nonce": "3156853299f313e23d1673dc12e1703d",
    }
    signed = sign_aliyun("/", parameters, headers, "YourAccessKeyId", "YourAccessKeySecret")
    assert signed.headers["authorization"] == (
        "ACS3-HMAC-SHA256 Credential=YourAccessKeyId,SignedHeaders=host;x-acs-action;"
        "x-acs-content-sha256;x-acs-date;x-acs-signature-nonce;x-acs-version,"
        "Signature=06563a9e1b43f5dfe96b81484da74bceab24a1d853912eee15083a6f0f3283c0"
    )


def test_aliyun_gets_a_template_signed_as_it_was_sent(use_tool, provider):
    assert use_tool("send_sms", provider.settings("aliyun"), to=13800138000, text='会 *~+"').output
    (seen,) = provider.seen
    assert (seen.PhoneNumbers, seen.SignName, seen.TemplateCode) == (PHONE[3:], "小助手", "SMS_1")
    assert json.loads(seen.TemplateParam) == {"content": '会 *~+"'}
    assert "%E4%BC%9A%20%2A~%2B" in seen.path
    headers = {k: v for k, v in seen.headers.items() if k == "host" or k.startswith("x-acs-")}
    assert (headers["x-acs-action"], headers["x-acs-version"]) == ("SendSms", "2017-05-25")
    again = sign_aliyun("/", dict(parse_qsl(seen.path[2:])), headers, "id", SECRET)
    assert (str(again.url), again.headers["authorization"]) == (
        seen.path,
        seen.headers["authorization"],
    )


def test_a_refusal_says_why_and_that_nothing_was_sent(use_tool, provider):
    provider.replies += [
        lambda _: (400, {"code": 21211, "message": "Invalid 'To' number", "status": 400}),
        lambda _: (200, {"Code": "isv.BUSINESS_LIMIT_CONTROL", "Message": "触发流控"}),
    ]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = provider.settings(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        cases = [(provider.settings(), "21211"), (provider.settings("aliyun"), "触发流控")]
        for settings, words in [*cases, (down, "cannot be reached")]:
            error = use_tool("send_sms", settings, to=PHONE, text="Hi").error
            assert error.startswith("Nothing was sent")
            assert words in error


def test_a_bad_number_or_text_is_refused_before_anyone_is_asked(make_agent, provider):
    bad = [(f"{PHONE},{PHONE}", "Hi"), ("13800138000", "Hi"), (PHONE, " "), (PHONE, "x" * 1601)]
    calls = [call("send_sms", to=to, text=text) for to, text in bad]
    result = make_agent(calls, "Could not.", **provider.settings()).run("Go")
    assert ([bool(done.error) for done in result.calls], provider.seen) == ([True] * 4, [])


@pytest.mark.parametrize(
    "reply",
    [
        lambda _: (None, None),
        lambda _: (time.sleep(1.2), None),
        lambda _: (504, "Gateway Timeout"),
        lambda _: (200, "<html>"),
    ],
    ids=["dropped", "late", "504", "unreadable"],
)
def test_a_text_that_may_have_gone_is_not_sent_again_unasked(make_agent, provider, reply):
    provider.replies.append(reply)
    tries = [call("send_sms", to=PHONE, text=text) for text in ("Hi", "Hi again")]
    agent = make_agent(*tries, "Left it.", mode="trust", **provider.settings(timeout=1))
    asked = agent.run("Go")
    assert "may have been sent" in asked.calls[0].error
    assert asked.question.kind == "uncertain"
    assert (agent.resume(asked.thread, "skip").status, len(provider.seen)) == ("finished", 1)


def test_a_code_works_once_for_its_number_after_a_restart(cli, endpoint, use_tool, provider, home):
    settings = provider.settings("aliyun")
    home.mkdir()
    lines = (f"{key} = {json.dumps(value)}" for key, value in settings["sms"].items())
    (home / "config.toml").write_text("\n".join(["[sms]", *lines]))
    endpoint.add(call("send_sms_code", to="13800138000"), "Sent.")
    assert cli("run", "Go", "--mode", "trust").returncode == 0

    def check(code, to=PHONE):
        done = use_tool("check_sms_code", settings, to=to, code=code)
        return done.output or done.error

    assert "no code is waiting" in check(provider.code, to="+8613900139000")
    assert "6 digits" in check("12")
    assert "Tries left: 4" in check(provider.wrong_code)
    assert "is verified" in check(int(provider.code))
    assert "no code is waiting" in check(provider.code)


@pytest.mark.parametrize("name", ["twilio", "aliyun"])
def test_only_the_phone_sees_the_code(
    make_agent, endpoint, provider, home, caplog, monkeypatch, name
):
    def echo(status):
        def reply(fields):
            said = f"{fields} {' '.join(provider.code)}"
            failure = {"message": said, "Code": "isv.BAD", "Message": said}
            return status, {"sid": said, "Code": "OK", "BizId": said} if status == 200 else failure

        return reply

    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(codes, "DIGITS", 16)  # so that no id or time holds it by chance
    monkeypatch.setattr(Provider, "code", property(lambda p: re.findall(r"\d{16}", sent(p))[-1]))

    def sent(server):
        return " ".join(getattr(s, "Body", None) or s.TemplateParam for s in server.seen)

    provider.replies += [echo(200), echo(400), echo(500)]
    sends = [call("send_sms_code", to=PHONE) for _ in range(3)]
    with make_agent(sends, "Done.", mode="trust", **provider.settings(name)) as agent:
        events = [event.model_dump_json() for event in agent.stream("Go")]
    stored = [file.read_bytes().decode("latin-1") for file in home.rglob("*") if file.is_file()]
    everything = " ".join([*events, *stored, caplog.text, json.dumps(endpoint.requests)])
    assert "[hidden]" in everything
    issued = set(re.findall(r"\d{16}", sent(provider)))
    assert len(issued) == 3
    for secret in (*issued, *map(" ".join, issued), SECRET):
        assert secret not in everything


def test_codes_expire_and_sends_are_limited(use_tool, provider, monkeypatch):
    settings, clock = provider.settings("aliyun", codes_per_hour=2), [time.time()]
    monkeypatch.setattr(codes, "time", SimpleNamespace(time=lambda: clock[0]))
    assert use_tool("send_sms_code", settings, to=PHONE).output
    first = provider.code
    # A refused send is not counted, and leaves the earlier code good.
    provider.replies.append(lambda _: (200, {"Code": "isv.AMOUNT_NOT_ENOUGH"}))
    assert use_tool("send_sms_code", settings, to=PHONE).error
    assert use_tool("check_sms_code", settings, to=PHONE, code=first).output
    assert use_tool("send_sms_code", settings, to="0086 (0)138 0013 8000").output
    assert "in 60 min" in use_tool("send_sms_code", settings, to="13800138000").error
    clock[0] += 3601
    assert "expired" in use_tool("check_sms_code", settings, to=PHONE, code=provider.code).error
    assert use_tool("send_sms_code", settings, to=PHONE).output


def test_threads_at_once_cannot_multiply_sends_tries_or_uses(provider):
    def model(request):
        """Makes the call that the task spells out."""
        if request["messages"][-1]["role"] == "tool":
            return "Done."
        name, args = json.loads(request["messages"][-1]["content"])
        return call(name, **args)

    with ScriptedEndpoint(model) as endpoint, ThreadPoolExecutor(8) as pool:
        options = {"model": "scripted", "base_url": endpoint.url, "mode": "trust"}
        options |= provider.settings(codes_per_hour=3, code_tries=3)
        with Agent(**options) as one, Agent(**options) as two:

            def at_once(name, count=8, **args):
                task, agents = json.dumps([name, args]), ([one, two] * 4)[:count]
                calls = pool.map(lambda agent: agent.run(task).calls[0], agents)
                return " ".join(done.output or done.error for done in calls)

            at_once("send_sms_code", 1, to=PHONE)
            assert at_once("check_sms_code", to=PHONE, code=provider.code).count("correct") == 1
            at_once("send_sms_code", 1, to=PHONE)
            assert at_once("check_sms_code", to=PHONE, code=provider.wrong_code).count("left") == 3
            assert "too many" in at_once("check_sms_code", 1, to=PHONE, code=provider.code)
            at_once("send_sms_code", to=PHONE)
            assert len(provider.seen) == 3


def test_each_tool_is_off_until_its_settings_are_there(make_agent, provider):
    def off(**settings):
        return [tool.off for tool in make_agent(**settings).all_tools() if "sms" in tool.name]

    assert ["sms.provider" in why for why in off()] == [True] * 3
    assert off(**provider.settings(auth_token=None)) == ["set sms.auth_token"] * 3
    no_texts = provider.settings("aliyun", text_template=None)
    assert off(**no_texts) == ["set sms.text_template", None, None]
