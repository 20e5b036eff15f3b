"""The bodies follow providers' documents and public reports. None was recorded live."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.exceptions import ContextOverflowError, ModelRateLimitError

from amanu.models.failures.overflow import smaller_cap, window_of
from amanu.models.failures.quirks import Quirk, quirk_of
from amanu.models.failures.report import LateError, classify, explain, read
from amanu.models.failures.retries import asked_wait, next_wait

NO_QUOTA = "You exceeded your current quota, please check your plan and billing details."
MAXIMUM = "This model's maximum context length is 8192 tokens. However, "


def raised(kind=Exception, text="", **attributes):
    error = kind(text)
    vars(error).update(attributes)
    return error


def report(status, body, **headers):
    response = SimpleNamespace(headers={k.replace("_", "-"): v for k, v in headers.items()})
    return read(raised(status_code=status, body=body, response=response))


def coded(code, message="No."):
    return {"code": code, "message": message}


def gemini(*quotas):
    details = [{"violations": [{"quotaId": each} for each in quotas]}, {"retryDelay": "37s"}]
    return [{"error": {"message": NO_QUOTA, "status": "RESOURCE_EXHAUSTED", "details": details}}]


KINDS = {
    "throttle": [
        (429, coded("rate_limit_exceeded", "Limit on tokens per min. See /account/billing")),
        (429, coded("insufficient_quota", f"{NO_QUOTA} See /error-code#token-limit")),
        (429, gemini("GenerateRequestsPerMinutePerProjectPerModel")),
        (429, {"type": "rate_limit_reached_error", "message": "max RPM: 3"}),
        (429, coded("1302", "您当前使用该 API 的并发数过高")),
        (429, "Requests have exceeded token rate limit of your current S0 pricing tier."),
        (429, "Too many tokens, please wait before trying again."),
        (400, coded("ThrottlingException", "Too many tokens, please wait.")),
        (429, None),
    ],
    "server": [
        (503, "Busy"),
        (502, "<html>Bad Gateway</html>"),
        (529, "Overloaded"),
        (408, ""),
        (400, coded("tool_use_failed")),
    ],
    "balance": [
        (429, coded("insufficient_quota", NO_QUOTA)),
        (400, coded("Arrearage", "Access denied, make sure your account is in good standing.")),
        (429, {"type": "exceeded_current_quota_error", "message": "Suspended"}),
        (429, coded("1113", "余额不足或无可用资源包")),
        (429, coded("1113", "您的账户已欠费")),
        (402, "Insufficient Balance"),
        (402, "This request requires more credits, or fewer max_tokens. Too many tokens."),
        (400, "Your credit balance is too low to access the Anthropic API."),
    ],
    "quota": [
        (429, gemini("GenerateRequestsPerDayPerProjectPerModel")),
        (429, gemini("RequestsPerMinute", "RequestsPerDay")),
        (429, "Rate limit exceeded: free-models-per-day"),
        (429, coded("1304", "该 API 已达今日调用次数限额")),
    ],
    "key": [(401, "No."), (403, "Forbidden"), (400, [{"error": coded(400, "API key not valid.")}])],
    "moderation": [
        (400, "Content Exists Risk"),
        (400, coded("content_filter")),
        (400, coded("data_inspection_failed")),
        (400, coded("1301", "系统检测到输入或生成内容可能包含不安全或敏感内容")),
        (403, {"message": "Your input was flagged", "metadata": {"flagged_input": "rate limit"}}),
    ],
    "no_tools": [
        (400, "registry.ollama.ai/library/gemma:2b does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
        (400, "deepseek-reasoner does not support Function Calling"),
        (400, "Function calling is not enabled for models/gemma-3"),
        (400, "Unsupported parameter: 'tools' is not supported with this model."),
    ],
    "refused": [
        (400, "deepseek-reasoner does not support this tool_choice"),
        (400, "This model does not support tool_choice"),
        (400, "Invalid 'tools[0].function.name': string too long"),
        (400, "max_tokens is too large: 9000. This model supports at most 4096 completion tokens"),
        (422, {"detail": [{"msg": "Field required", "input": "prompt is too long; rate limit"}]}),
        (404, "No such model"),
        (501, "Unsupported method ('POST')"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "status", "body"), [(kind, *row) for kind, rows in KINDS.items() for row in rows]
)
def test_a_failure_is_known_by_its_status_and_its_words(kind, status, body):
    assert classify(report(status, body)) == kind


@pytest.mark.parametrize(
    ("status", "body", "window"),
    [
        (400, coded("context_length_exceeded"), None),
        (400, MAXIMUM + "your messages resulted in 9000 tokens.", 8192),
        (400, "Your input exceeds the context window of this model.", None),
        (400, "Input tokens exceed the configured limit of 272,000 tokens.", 272000),
        (400, "<400> InvalidParameter: Range of input length should be [1, 30720]", 30720),
        (400, "Invalid request: Your request exceeded model token limit: 262144", 262144),
        (500, {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 4096}, 4096),
        (400, "request (9000 tokens) exceeds the available context size (4096 tokens)", 4096),
        (500, "Context size has been exceeded.", None),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", 200000),
        (400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000", 200000),
        (413, {"type": "request_too_large"}, None),
        (413, "<html>Request Entity Too Large</html>", None),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (999)", 999),
        (400, "Input is too long for requested model.", None),
        (400, "This model's maximum prompt length is 131072 but the request has 140000", 131072),
        (400, "Please reduce the length of the messages or completion.", None),
        (400, "Prompt is too large for model with 32768 maximum context length", 32768),
        (400, "The input (9000 tokens) is longer than the model's context length (8192)", 8192),
        (400, "The prompt (length 9000) is longer than the maximum model length of 8192", 8192),
        (400, "Input length (9000) exceeds the maximum allowed input length of 8192 tokens", 8192),
        (400, "The number of tokens to keep is greater than the context length", None),
        (400, "invalid params, context window exceeds limit (2013)", None),
        (400, "prompt token count of 70000 exceeds the limit of 64000", 64000),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000", 4096),
        (400, "prompt too long; exceeded max context length by 1000 tokens", None),
        (400, coded("1261", "Prompt 超长"), None),
        (400, "Total tokens of image and text exceed max message tokens.", None),
        (429, "Request too large for m on tokens per min: Limit 30000, Requested 45000.", 30000),
        (400, {"message": "Provider returned error", "metadata": {"raw": MAXIMUM}}, 8192),
        (500, {"error": {"message": "no user query found in messages"}}, None),
    ],
)  # fmt: skip
def test_an_overflow_is_known_in_any_wording_with_its_window(status, body, window):
    found = report(status, body)
    assert (classify(found), window_of(found.words)) == ("overflow", window)


@pytest.mark.parametrize(
    ("message", "cap"),
    [
        (MAXIMUM + "you requested 9000 (1000 in the messages, 8000 in the completion)", 2048),
        (MAXIMUM + "you requested 9000 (7000 in the messages, 2000 in the completion)", 1192),
        (MAXIMUM + "you requested 9000 (8000 in the messages, 1000 in the completion)", None),
        (MAXIMUM + "(6000 of text input, 1000 of tool input, 4000 in the output)", 1192),
        (MAXIMUM + "your request has 500 input tokens (8000 > 8192 - 500)", 2048),
        (MAXIMUM + "your messages resulted in 9000 tokens", None),
        ("input length and `max_tokens` exceed context limit: 160000 + 64000 > 200000", 40000),
    ],
)
def test_the_output_cap_is_lowered_only_where_the_prompt_leaves_room(message, cap):
    assert smaller_cap(message.lower()) == cap


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (TimeoutError(), "stall"),
        (ConnectionRefusedError(), "unreachable"),
        (ConnectionResetError(), "cut"),
        (ModelRateLimitError("Slow down."), "server"),
        (ContextOverflowError("No."), "overflow"),
        (raised(text="Quota", code=429, details=gemini("PerDay")), "quota"),
        (raised(response={"ResponseMetadata": {"HTTPStatusCode": 503}}), "server"),
        (LateError(coded(502)), "server"),
        (LateError(coded(402)), "balance"),
        (LateError({"type": "overloaded_error"}), "server"),
        (LateError({"type": "invalid_request_error"}), "refused"),
        (KeyError("a bug"), "refused"),
    ],
)
def test_any_librarys_error_is_read_also_as_a_cause(error, kind):
    assert classify(read(error)) == kind
    wrapper = RuntimeError("The call failed.")
    wrapper.__cause__ = error
    assert classify(read(wrapper)) == kind


NAMES = st.sampled_from(["error", "message", "code", "metadata", "raw", "detail", "n_ctx"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


@given(st.none() | st.integers(400, 599), JSON)
def test_any_body_is_explained_on_one_line(status, body):
    assert len(explain(report(status, body), None).splitlines()) == 1


@pytest.mark.parametrize(
    ("message", "quirk"),
    [
        ("Thinking mode does not support this tool_choice", Quirk.NO_REQUIRED),
        ("Unrecognized request argument supplied: stream_options", Quirk.NO_USAGE),
        ("invalid temperature: only 1 is allowed for this model", Quirk.NO_TEMPERATURE),
        ("'max_tokens' is not supported. Use 'max_completion_tokens'.", Quirk.OTHER_CAP_NAME),
        ("Invalid max_tokens value, the valid range is [1, 8192]", Quirk.NO_CAP),
        ("thinking is enabled but reasoning_content is missing at index 2", Quirk.NEEDS_REASONING),
        ("The `reasoning_content` in the thinking mode must be passed back", Quirk.NEEDS_REASONING),
        ("Function call is missing a thought_signature", Quirk.NEEDS_SIGNATURE),
        ("property 'reasoning_content' is unsupported", Quirk.NO_REASONING),
        ("Invalid `signature` in `thinking` block", Quirk.NO_REASONING),
        ("Invalid schema for function 'f'", None),
    ],
)
def test_a_refusal_names_its_quirk(message, quirk):
    assert quirk_of(report(400, message), set(Quirk)) == quirk


@pytest.mark.parametrize(
    ("body", "headers", "seconds"),
    [
        ("", {"Retry_After": "7"}, 7),
        ("", {"retry_after": "7", "retry_after_ms": "6500"}, 6.5),
        ("", {"retry_after": "Tue, 01 Jan 2030 00:00:30 GMT"}, 30),
        ("", {"retry_after": "Mon, 01 Jan 2029 00:00:30 GMT"}, 0),
        (gemini("PerMinute"), {}, 37),
        ("Please try again in 1m2.5s.", {}, 62.5),
        ("Please try again in 250ms.", {}, 0.25),
        ("Please retry after 6 seconds.", {}, 6),
        *(("", {"retry_after": junk}, None) for junk in ("soon", "-1", "nan", "inf", "")),
    ],
)
def test_the_wait_that_a_provider_asks_for_is_read(body, headers, seconds):
    assert asked_wait(report(429, body, **headers), datetime(2030, 1, 1, tzinfo=UTC)) == seconds


def waits(patience, asked=None, jitter=0, try_takes=0):
    made, elapsed = [], 0
    while (wait := next_wait(len(made) + 1, elapsed, patience, asked, jitter)) is not None:
        made.append(wait)
        elapsed += wait + try_takes
    return made


def test_the_schedule():
    assert waits(120) == [0.5, 1, 2, 4, 8, 16, 20, 20, 20, 20, 8.5]
    assert waits(120, jitter=1)[:2] == [0.625, 1.25]
    assert waits(120, try_takes=300) == [0.5, 1]
    assert waits(120, asked=50) == [50, 50, 50]
    assert waits(120, asked=3600) == waits(0) == waits(0, asked=0) == []


@given(st.integers(1, 600), st.none() | st.integers(0, 600), st.floats(0, 1))
def test_retries_fill_their_time_never_come_early_and_end(patience, asked, jitter):
    made = waits(patience, asked and min(asked, patience), jitter)
    assert patience - 1e-6 <= sum(made) <= 2 * patience + 26
    assert min(made) >= min(asked or 0, patience)
    assert len(made) < 50
