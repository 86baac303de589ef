"""Which model the user chose, and the client that reaches it."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from loom_tools import ToolError

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}

_HOW = (
    'Set LOOM_MODEL, or `editor` under [model] in the settings, to "anthropic:claude-haiku-4-5" '
    'or "openai:NAME". For a local server, add `base_url`.'
)


class Provider(NamedTuple):
    name: str
    model: str
    base_url: str | None
    key: str

    @property
    def key_variable(self) -> str:
        return _KEYS[self.name]

    @asynccontextmanager
    async def connect(self, stall_seconds: float) -> "AsyncIterator[Model]":
        options: dict[str, Any] = {
            "api_key": self.key or "none",  # A local server needs none, but the clients insist.
            "base_url": self.base_url,
            "timeout": stall_seconds,
            "max_retries": 0,  # `Persistent` retries, because the clients know of no deadline.
        }
        if self.name == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            async with AsyncAnthropic(**options) as claude:
                yield AnthropicModel(
                    self.model, provider=AnthropicProvider(anthropic_client=claude)
                )
        else:
            from openai import AsyncOpenAI
            from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
            from pydantic_ai.providers.openai import OpenAIProvider

            async with AsyncOpenAI(**options) as gpt:
                provider = OpenAIProvider(openai_client=gpt)
                chat = OpenAIChatModel(self.model, provider=provider)
                # Other servers mostly have only Chat Completions. The client reads this variable.
                is_elsewhere = self.base_url or os.environ.get("OPENAI_BASE_URL")
                if is_elsewhere and not _needs_responses(chat):
                    yield chat
                else:
                    # Unlike Chat Completions, this API keeps what it is sent unless told not to.
                    unstored: Any = {"openai_store": False}
                    yield OpenAIResponsesModel(self.model, provider=provider, settings=unstored)


def _needs_responses(model: "Model") -> bool:
    """Whether this is a reasoning model to which Chat Completions refuses tools."""
    return bool(
        model.profile.get("openai_chat_function_tools_require_reasoning_off")
        and model.profile.get("thinking_enabled_by_default")
    )


def choose(settings: Mapping[str, Any]) -> Provider:
    """The model that the user named. A key in the environment is no reason to spend money."""
    if not settings["editor"]:
        raise ToolError(f"No model is set for the sub-agent. {_HOW}", "not_configured")
    name, _, model = settings["editor"].partition(":")
    if name not in _KEYS or not model:
        raise ToolError(f"The model {settings['editor']!r} is not known. {_HOW}", "not_configured")
    key = os.environ.get(_KEYS[name], "").strip()
    if not (key or settings["base_url"]):
        raise ToolError(
            f"{settings['editor']} needs a key. Set {_KEYS[name]} in the environment that the "
            "editor gives Loom.",
            "not_configured",
        )
    return Provider(name, model, settings["base_url"], key)
