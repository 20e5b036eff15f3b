import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate
from markdown_it import MarkdownIt

from amanu.tools.mcp.forms import Form, UnusableFormError

TEXT, WHOLE, YES_NO = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
TITLED = {"oneOf": [{"const": "#f00", "title": "Red"}, {"const": "#0f0", "title": "Green"}]}
SEVERAL = {"type": "array", "items": {"enum": ["a", "b", "c"]}, "maxItems": 2}
FIELDS = {
    "name": {**TEXT, "minLength": 2},
    "age": {**WHOLE, "minimum": 0, "default": 30},
    "sure": YES_NO,
    "colour": TITLED,
    "tags": SEVERAL,
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": ["name"]}


def one(field):
    return Form(
        {"message": "?", "requestedSchema": {"properties": {"x": field}, "required": ["x"]}}
    )


@pytest.mark.parametrize(
    ("field", "answer", "value"),
    [
        (TEXT, " 梅 ", "梅"),
        (TEXT, '{"x": "no"}', "no"),
        (TEXT, '{"a": 1}', '{"a": 1}'),
        (TEXT, '{"x": "decline"}', "decline"),
        (TEXT, {"decisions": [{"type": "respond", "message": "Mei"}]}, "Mei"),
        ({**TEXT, "default": "Mei"}, "", "Mei"),
        ({**YES_NO, "default": False}, "skip", False),
        (WHOLE, "４２", 42),
        ({"anyOf": [WHOLE, {"type": "null"}], "default": None}, "7", 7),
        ({"type": "number"}, "-1.5", -1.5),
        (YES_NO, "是", True),
        (YES_NO, "No.", False),
        (YES_NO, {"decisions": [{"type": "approve"}]}, True),
        (TITLED, "green", "#0f0"),
        (TITLED, "#f00", "#f00"),
        ({"enum": ["a", "b"], "enumNames": ["Ant", "Bee"]}, "Bee", "b"),
        ({"enum": ["accept", "decline"]}, "decline", "decline"),
        ({"enum": [2, 1]}, "1", 1),
        (SEVERAL, "1，c", ["a", "c"]),
        ({**TEXT, "format": "date"}, "2030-01-31", "2030-01-31"),
        ({**TEXT, "pattern": "("}, "any", "any"),
    ],
)
def test_an_answer_is_read_as_its_fields_type(field, answer, value):
    assert json.dumps(one(field).answer(answer)) == json.dumps(
        {"action": "accept", "content": {"x": value}}
    )


@pytest.mark.parametrize(
    ("field", "answer", "reason"),
    [
        (TEXT, "", "x needs an answer"),
        (WHOLE, "1.5", "not of type 'integer'"),
        ({"type": "number"}, "nan", "must be a number"),
        ({**WHOLE, "maximum": 9}, "10", "greater than the maximum of 9"),
        (YES_NO, "perhaps", "one of yes, no"),
        (TITLED, "Blue", "one of Red, Green"),
        (SEVERAL, "a, b, c", "too long"),
        ({**TEXT, "format": "email"}, "mei", "an email address"),
        ({**TEXT, "format": "date"}, "tomorrow", "a date such as"),
        (TEXT, [1], "takes text"),
    ],
)
def test_a_misfit_is_asked_again_with_the_reason(field, answer, reason):
    form = one(field)
    assert form.answer(answer) is None
    assert reason in form.question("It").text


@pytest.mark.parametrize(
    ("field", "answer", "action"),
    [
        (TEXT, "Cancel", "cancel"),
        (YES_NO, "取消", "cancel"),
        (TITLED, "no", "decline"),
        (WHOLE, "否", "decline"),
        ({**TEXT, "format": "email"}, "不要", "decline"),
    ],
)
def test_a_refusal_in_plain_words_sends_no_value(field, answer, action):
    assert one(field).answer(answer) == {"action": action}


@pytest.mark.parametrize(
    ("first", "second", "reply"),
    [
        ("no", "no", {"action": "accept", "content": {"x": "no"}}),
        ("不要", "拒绝", {"action": "decline"}),
        ("No.", "Mei", {"action": "accept", "content": {"x": "Mei"}}),
    ],
)
def test_a_no_to_a_field_of_text_is_sent_only_if_it_is_repeated(first, second, reply):
    form = one(TEXT)
    assert form.answer(first) is None
    assert f"If “{first}” is really the text to send" in form.question("It").text
    assert form.answer(second) == reply


def test_each_field_of_text_has_its_own_no_confirmed():
    form = Form({"message": "?", "requestedSchema": {"properties": {"a": TEXT, "b": TEXT}}})
    assert [form.answer("no") for _ in range(3)] == [None] * 3
    assert form.answer("skip") == {"action": "accept", "content": {"a": "no"}}


def test_a_no_to_one_field_of_several_does_not_throw_away_the_others():
    form = Form({"message": "?", "requestedSchema": SCHEMA})
    assert (form.answer("Mei"), form.answer("no")) == (None, None)
    assert "age must be a whole number" in form.question("It").text


def test_an_object_fills_the_form_and_only_what_is_required_is_still_asked():
    form = Form({"message": "?", "requestedSchema": SCHEMA})
    assert (form.answer('{"nmae": "Mei"}'), "no field 'nmae'" in form.question("It").text) == (
        None,
        True,
    )
    assert (form.answer({"sure": False}), "1 of 5: name" in form.question("It").text) == (
        None,
        True,
    )
    assert form.answer("Mei")["content"] == {"name": "Mei", "age": 30, "sure": False}


@pytest.mark.parametrize(
    ("answer", "action"),
    [("yes", "accept"), ("no", "decline"), ("拒绝", "decline"), ("", None), ("hm", None)],
)
def test_a_form_with_no_fields_needs_a_clear_yes(answer, action):
    assert (Form({"message": "Delete it?"}).answer(answer) or {}).get("action") == action


@pytest.mark.parametrize("url", ["javascript:alert(1)", "file:///etc/passwd", "https://", None])
def test_only_a_web_address_is_shown(url):
    with pytest.raises(UnusableFormError):
        Form({"mode": "url", "url": url})


def test_a_link_cannot_hide_its_host():
    text = Form({"mode": "url", "url": "https://bank.test@evil.test/><b>"}).question("It").text
    assert "at evil.test:\n\n<https://bank.test@evil.test/%3E%3Cb%3E>" in text


@pytest.mark.parametrize(
    "message", ["rm *a* __init__.py", "[bank](https://evil.test)", "a\n```\n<!-- b", "a &amp; b"]
)
def test_a_servers_words_are_not_read_as_markdown(message):
    blocks = MarkdownIt().parse(Form({"message": message}).question("It").text)
    assert [block.content for block in blocks if block.type == "fence"] == [f"{message}\n"]


ANSWERS = st.sampled_from(["", "Mei", "7", "-1", "yes", "Red", "a,b", "1,2,3", "{}"]) | st.text()
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["array", "integer", "null", "date"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "enum", "enumNames", "anyOf", "items", "const", "default"]),
            inner,
        )
    ),
)


@given(st.lists(ANSWERS | st.dictionaries(st.sampled_from(list(FIELDS)), JSON), max_size=12))
def test_whatever_is_sent_fits_the_schema(answers):
    form = Form({"message": "?", "requestedSchema": SCHEMA})
    if (reply := next(filter(None, map(form.answer, answers)), None)) and "content" in reply:
        validate(reply["content"], SCHEMA)


@given(JSON, ANSWERS)
def test_any_field_can_be_asked_and_declined(field, answer):
    form = one(field)
    assert form.question("It").text
    assert form.answer(answer) or form.answer({"decisions": [{"type": "reject"}]})
