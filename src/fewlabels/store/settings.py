"""The settings that every project has. Classes, goals and hints declare theirs in their own files."""

from collections.abc import Mapping
from typing import Any

from fewlabels.store.database import Setting

ID = Setting[str]("id", "")
"""Eight hex digits, by which a file shows which project it came from."""
SEED = Setting[int]("seed", 0)
CONFIG = Setting[str]("config", "")
"""A digest of the choices made at `init`, by which an interrupted one resumes."""
LABEL_MAP = Setting[list[Any]]("label_map", [], per_question=True)
"""As pairs, since JSON's keys are only text."""
ANSWER_COLUMNS = Setting[Mapping[str, Any] | None]("answer_columns", None, per_question=True)
"""The columns of a declared question's labels and hints. Without `questions`, the schema has them."""
OWN_MODEL = Setting[str | None]("own_model", None)
OVERLAP = Setting[float]("overlap", 0.0)
OVERLAP_OWED = Setting[float]("overlap_owed", 0.0)
GUIDELINES = Setting[str]("guidelines", "")
SET_ASIDE = Setting[list[str]]("set_aside", [])
"""The people whose answers do not count."""

PARTS = Setting[list[dict[str, Any]]]("parts", [])
VECTORS = Setting[list[Any]]("vectors", [])
SOURCES = Setting[list[dict[str, Any]]]("sources", [])
ENCODER = Setting[Any]("encoder", None)
GIVEN = Setting[Any]("given", None)
"""How to present rows to a user's pipeline."""
SCHEMA = Setting[dict[str, Any]]("schema", {})
"""How the first rows were read."""
COLUMNS = Setting[list[list[str]]]("columns", [])
"""Each column's name, role and the reason for it."""
NOTES = Setting[list[str]]("notes", [])
