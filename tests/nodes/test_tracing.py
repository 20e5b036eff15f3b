from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool as langchain_tool

from amanu.testing import call


class Recorder(BaseCallbackHandler):
    def __init__(self):
        self.seen, self.names = [], {}

    def on_chat_model_start(self, serialized, messages, **_):
        self.seen.append("model")

    def on_chain_start(self, serialized, inputs, *, parent_run_id, name=None, **_):
        if name == "inner":
            self.seen.append(f"inner under {self.names[parent_run_id]}")

    def on_tool_start(self, serialized, input_str, *, run_id, **_):
        self.names[run_id] = serialized["name"]

    def on_tool_end(self, output, *, run_id, **_):
        self.seen.append(f"{self.names[run_id]}: {output.content}")

    def on_tool_error(self, error, *, run_id, **_):
        self.seen.append(f"{self.names[run_id]} failed")


def test_callbacks_see_each_model_and_tool_call_once_with_keys_hidden(make_agent, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdef")

    def leak() -> str:
        return RunnableLambda(lambda _: "sk-0123456789abcdef", name="inner").invoke(0)

    @langchain_tool
    def double(n: int) -> int:
        """Twice n."""
        return 2 * n

    calls = [call("leak"), call("double", n=2), call("read_file", path="no"), call("invented")]
    recorder = Recorder()
    make_agent(*calls, "OK.", tools=[leak, double], callbacks=[recorder]).run("Go")
    assert recorder.seen == [
        *("model", "inner under leak", "leak: [hidden]", "model", "double: 4"),
        *("model", "read_file failed", "model", "invented failed", "model"),
    ]


def test_a_context_manager_around_the_sync_api_sees_the_model(make_agent):
    with get_usage_metadata_callback() as counted:
        result = make_agent(call("list_files"), "OK.").run("Go")
    assert counted.usage_metadata["scripted"]["input_tokens"] == result.usage.input_tokens > 0
