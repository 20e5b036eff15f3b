"""The settings that a client may choose for a run. Studio shows them as a form."""

from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from ..core.settings import Settings


class Context(BaseModel):
    """Nothing here may change the endpoint, the workspace, the tools or what needs approval."""

    name: str | None = Field(None, description="What the default prompt calls the agent.")
    system_prompt: str | None = Field(
        None,
        description="Replaces the default prompt.",
        json_schema_extra={"langgraph_type": "prompt", "langgraph_nodes": ["think"]},
    )
    next_step_prompt: str | None = Field(
        None,
        description="Ends each request, and is never stored.",
        json_schema_extra={"langgraph_type": "prompt", "langgraph_nodes": ["think"]},
    )
    max_steps: int | None = Field(None, gt=0, description="Model replies before the task stops.")
    token_budget: int | None = Field(
        None, gt=0, description="Tokens before the task stops. It cannot exceed the server's."
    )
    duplicate_threshold: int | None = Field(
        None, gt=0, description="Earlier sightings that make a repeat count as stuck."
    )
    tool_choice: Literal["auto", "none", "required"] | None = Field(
        None, description="Whether the model may, may not, or must call tools."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _cleared(cls, value: Any) -> Any:
        """A form sends an empty string for a field that was cleared."""
        return None if value == "" else value

    def over(self, settings: Settings) -> Settings:
        chosen = self.model_dump(exclude_none=True)
        if settings.token_budget and self.token_budget:
            chosen["token_budget"] = min(settings.token_budget, self.token_budget)
        if settings.tool_choice == "none":
            chosen.pop("tool_choice", None)
        return settings.model_copy(update=chosen)
