"""Asks a language model for labels, on any server with the OpenAI chat protocol."""

from fewlabels.hints.client import ChatClient, LLMError
from fewlabels.hints.labeller import Labeller, Outcome
from fewlabels.hints.prompt import Prompt
from fewlabels.hints.server import Server

__all__ = ["ChatClient", "LLMError", "Labeller", "Outcome", "Prompt", "Server"]
