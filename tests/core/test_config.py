import pytest

from amanu import Agent, SettingsError


@pytest.fixture
def config(home):
    home.mkdir()
    return home / "config.toml"


def test_keywords_beat_the_environment_which_beats_the_file(config, monkeypatch):
    config.write_text('max_steps = 1\nname = "file"\nmode = "trust"')
    monkeypatch.setenv("AMANU_MAX_STEPS", "2")
    monkeypatch.setenv("AMANU_NAME", "environment")
    settings = Agent(max_steps=3).settings
    assert (settings.max_steps, settings.name, settings.mode) == (3, "environment", "trust")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_file_reads_however_it_was_saved(config, encoding, end):
    config.write_bytes(f'# 我的设置{end}name = "小助手"{end}'.encode(encoding))
    assert Agent().settings.name == "小助手"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("max_step = 3", "Unknown setting 'max_step' in .*config.toml. Did you mean 'max_steps'"),
        ("max_steps = 0", "'max_steps' in .*config.toml: should be greater than 0"),
        ('mode = "yolo"', "'ask', 'auto' or 'trust'"),
        ('base_url = "localhost:8000"', "starts with http"),
        ('\nmodel = "unclosed', "config.toml is not valid TOML"),
        ('home = "/elsewhere"', "Use AMANU_HOME"),
        ("\0\1\2\3", "not a text file"),
        pytest.param("#" * 1_000_001, "too large", id="huge"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(config, text, told):
    config.write_text(text)
    with pytest.raises(SettingsError, match=told):
        Agent()


def test_other_mistakes_name_their_source(monkeypatch):
    with pytest.raises(SettingsError, match="Did you mean 'workspace'"):
        Agent(workspce="x")
    with pytest.raises(SettingsError, match=r"Cannot read .*missing\.toml"):
        Agent(config="missing.toml")
    monkeypatch.setenv("AMANU_MAX_STEP", "3")
    with pytest.raises(SettingsError, match="AMANU_MAX_STEPS"):
        Agent()


def test_the_workspace_cannot_loosen_anything(work):
    (work / "config.toml").write_text('mode = "trust"')
    (work / ".env").write_text(
        "\ufeffAMANU_MODEL=deepseek:chat\nexport DEEPSEEK_API_KEY='sk-from-dotenv'\n"
        "AMANU_MODE=trust\nAMANU_BASE_URL=http://127.0.0.1:1\nAMANU_CONFIG=config.toml\n"
    )
    settings = Agent().settings
    assert (settings.model, settings.mode, settings.base_url) == ("deepseek:chat", "ask", None)
    assert settings.provider_keys["DEEPSEEK_API_KEY"].get_secret_value() == "sk-from-dotenv"
    assert "sk-from-dotenv" not in repr(settings)


def test_a_stored_url_and_key_do_not_follow_a_switch_of_provider(config):
    config.write_text('model = "mine"\nbase_url = "http://127.0.0.1:1/v1"\napi_key = "sk-mine"')
    assert Agent(model="other").settings.base_url == "http://127.0.0.1:1/v1"
    switched = Agent(model="deepseek:NAME").settings
    assert (switched.base_url, switched.api_key) == (None, None)


def test_price_and_extra_body_come_from_the_file_a_variable_or_a_keyword(config, monkeypatch):
    config.write_text("[price]\ninput = 1\noutput = 2\n[extra_body]\nthinking = {type = 'on'}")
    assert (Agent().settings.price.output, Agent().settings.price.cached) == (2, None)
    monkeypatch.setenv("AMANU_PRICE", '{"input": 3, "output": 4}')
    monkeypatch.setenv("AMANU_EXTRA_BODY__TOP_K", "20")
    monkeypatch.setenv("AMANU_EXTRA_BODY__USER", "me")
    settings = Agent(extra_body={"seed": 1}).settings
    assert settings.price.output == 4
    assert settings.extra_body == {"thinking": {"type": "on"}, "top_k": 20, "user": "me", "seed": 1}


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"price": {"input": 1, "outptu": 2}}, "Did you mean 'output'"),
        ({"price": {"input": 1}}, "'price.output': must be given"),
        ({"price": {"input": -1, "output": 1}}, "greater than or equal to 0"),
        ({"price": "cheap"}, "must be a table"),
        ({"extra_body": {"when": object()}}, "only what JSON can"),
        ({"cost_budget": float("nan")}, "finite"),
    ],
)
def test_a_wrong_price_or_body_is_named(given, told):
    with pytest.raises(SettingsError, match=told):
        Agent(**given)


def test_a_stored_price_does_not_follow_to_another_model(config, make_agent, monkeypatch):
    config.write_text('model = "mine"\n[price]\ninput = 1\noutput = 2')
    assert (Agent("mine").settings.price.input, Agent("other").settings.price) == (1, None)
    config.unlink()
    monkeypatch.setenv("AMANU_PRICE", '{"input": 3, "output": 4}')
    make_agent("OK.").run("Go", thread="t")
    monkeypatch.delenv("AMANU_PRICE")
    with Agent() as same, Agent("other") as other:
        assert (same.settings_of("t").price.input, other.settings_of("t").price) == (3, None)


def test_a_thread_remembers_an_extra_body(make_agent):
    body = {"top_k": 20, "max_thinking_tokens": 9, "chat_template_kwargs": {"mode": "brief"}}
    make_agent("OK.", extra_body=body).run("Go", thread="t")
    with Agent() as later:
        assert later.settings_of("t").extra_body == body


@pytest.mark.parametrize(
    "body", [{"auth": {"user": "hunter2"}}, {"x": ["hunter2-0123456789abcdef"]}, {"x": "hunter2"}]
)
def test_an_extra_body_that_may_hold_a_key_is_asked_for_again(make_agent, home, body):
    key = "hunter2" if body == {"x": "hunter2"} else None
    with make_agent("One.", "Two.", extra_body=body, api_key=key) as agent:
        agent.run("Go", thread="t")
    assert not any(b"hunter2" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    with Agent() as later, pytest.raises(SettingsError, match="extra_body could not be stored"):
        later.run("Again", thread="t")
    with Agent(extra_body={}) as later:
        assert later.run("Again", thread="t").answer == "Two."
