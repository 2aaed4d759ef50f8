"""The two LLMConfigs, built from .env.

`reasoning_config` is for the PM, the Architect and QA; `code_config` for the Developer and the Reviewer.
Both are built on first use, and importing them contacts no server.
"""

from functools import cache
from typing import TYPE_CHECKING

from planroom.settings import Tier, load_settings

if TYPE_CHECKING:
    from autogen import LLMConfig

    from planroom.llm.wire import Model

    reasoning_config: LLMConfig
    code_config: LLMConfig


def build_configs(models: "dict[Tier, Model] | None" = None) -> "tuple[LLMConfig, LLMConfig]":
    """The reasoning and code configs: for the models found on a server, or else as .env names them."""
    from planroom.llm.client import llm_config  # AG2 takes a second to import
    from planroom.servers.connect import TIERS, assumed_model

    if models is None:
        settings = load_settings()
        models = {tier: assumed_model(settings, tier) for tier in TIERS}
    return llm_config(models["reasoning"]), llm_config(models["code"])


@cache
def _from_env() -> "dict[str, LLMConfig]":
    return dict(zip(("reasoning_config", "code_config"), build_configs(), strict=True))


def __getattr__(name: str) -> "LLMConfig":
    if name not in ("reasoning_config", "code_config"):
        raise AttributeError(f"module 'config' has no attribute {name!r}")
    return _from_env()[name]
