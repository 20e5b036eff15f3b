"""A scripted model behind OpenAI's two APIs, for testing agents and tools with no model and no key.

with ScriptedEndpoint([call("write_file", path="a.txt", content="hi"), "Done."]) as endpoint:
    result = Agent(model="scripted", base_url=endpoint.url).run("Write a.txt")
"""

from .endpoint import ScriptedEndpoint
from .replies import Failure, Reply, ScriptedCall, call

__all__ = ["Failure", "Reply", "ScriptedCall", "ScriptedEndpoint", "call"]
