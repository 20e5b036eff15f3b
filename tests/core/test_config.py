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
    switched = Agent(model="deepseek:deepseek-chat").settings
    assert (switched.base_url, switched.api_key) == (None, None)
