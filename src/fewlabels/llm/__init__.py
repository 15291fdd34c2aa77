"""Asks a language model for labels, on any server with the OpenAI chat protocol."""

from fewlabels.llm.client import ChatClient, LLMError
from fewlabels.llm.labeller import Labeller, Outcome
from fewlabels.llm.prompt import Prompt
from fewlabels.llm.server import Server

__all__ = ["ChatClient", "LLMError", "Labeller", "Outcome", "Prompt", "Server"]
