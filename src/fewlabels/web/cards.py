"""A row as the page shows it: its texts, its other fields and its pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd
from starlette.responses import FileResponse, Response

from fewlabels.data.files.cells import as_text, chat_turns
from fewlabels.data.files.documents import PAGE_BREAK
from fewlabels.data.files.own_columns import columns_to_show
from fewlabels.data.files.pictures import thumbnail
from fewlabels.data.media import document_columns
from fewlabels.project import Project
from fewlabels.project.passages import NO_TEXT

# No SVG, which can hold a script.
IMAGE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}
PICTURE_PIXELS, SMALL_PICTURE_PIXELS = 1400, 360
LONGEST_CELL = 2_000_000  # about 700 pages
LONGEST_PREVIEW = 300
PREVIEW_FIELDS = 8
LONGEST_FIELD = 200  # a longer cell is set as text, whatever the model makes of its column
FULL_LINE = 0.8  # of the width of a page's longer lines


@dataclass
class Card:
    """Each part is a list of (column, cell)."""

    id: str
    title: str
    texts: list[tuple[str, str]] = field(default_factory=list)
    fields: list[tuple[str, str]] = field(default_factory=list)
    images: list[tuple[str, str]] = field(default_factory=list)
    chats: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """For each of the texts that is a conversation, every speaker and their words."""


class CardMaker:
    def __init__(self, project: Project, images: Path | None) -> None:
        self._project = project
        self._images = images and images.resolve()

    def cards(self, ids: Sequence[Any], *, preview: bool = False) -> list[Card]:
        rows, roles = self._project.rows(ids), self._roles()
        pictures = {name for name, role in roles.items() if role == "picture"} | self._unused_pictures.keys()
        cards = [Card(str(id_), f"Row {id_}") for id_ in rows.index]
        extracted = document_columns(roles).values()
        for name in columns_to_show(rows.columns, roles):
            for card, cell in zip(cards, _cells(rows[name]), strict=True):
                if name in pictures and cell.strip():
                    # A picture's folder may be a label or a hint, which would sway the answer.
                    card.images.append((name, file := PureWindowsPath(cell).name))
                    card.title = file if cell == card.id else card.title
                elif self._image_named(cell):
                    card.images.append((name, cell))
                elif roles.get(name) != "text" and len(cell) <= LONGEST_FIELD:
                    if not preview or len(card.fields) < PREVIEW_FIELDS:
                        card.fields.append((name, cell))
                elif (
                    not preview and name not in extracted and (turns := chat_turns(_cut(cell, LONGEST_CELL)))
                ):
                    card.texts.append((name, ""))
                    card.chats[name] = turns
                elif cell.strip():
                    card.texts.append(
                        (name, _cut(_reflowed(cell), LONGEST_PREVIEW if preview else LONGEST_CELL))
                    )
                elif name in extracted:
                    card.texts.append((name, NO_TEXT))
        return cards

    def image(self, id_: str, column: str, *, small: bool) -> Response | None:
        """Files are found through a row's cell, never by a name in a request."""
        row = self._project.rows([id_])
        if column not in row or not (cell := _cells(row[column])[0].strip()):
            return None
        if self._roles().get(column) == "picture":
            (path,) = self._project.picture_paths([id_])[column]
        elif column in self._unused_pictures:
            path = self._unused_pictures[column] / cell.replace("\\", "/")
        else:
            path = self._image_named(cell)
            return FileResponse(path, media_type=IMAGE_TYPES[path.suffix.lower()]) if path else None
        # Encoded anew, so that the page shows what the model sees, and never sends any other file.
        size = SMALL_PICTURE_PIXELS if small else PICTURE_PIXELS
        return Response(thumbnail(path, size), media_type="image/jpeg") if path else None

    def _roles(self) -> dict[str, str]:
        return {name: role for name, role, _ in self._project.columns}

    @cached_property
    def _unused_pictures(self) -> dict[str, Path]:
        """By column, the folders of pictures that the user's own features replace. `--images` overrides."""
        return (
            self._project.picture_folders if "vectors" in self._roles().values() and not self._images else {}
        )

    def _image_named(self, cell: str) -> Path | None:
        name = cell.strip().replace("\\", "/")
        # Windows would call another machine to resolve a name that starts with two slashes.
        if not self._images or not name.lower().endswith(tuple(IMAGE_TYPES)) or name.startswith("//"):
            return None
        try:
            path = (self._images / name).resolve()
            is_image = (
                path.is_relative_to(self._images) and path.suffix.lower() in IMAGE_TYPES and path.is_file()
            )
        except (OSError, ValueError):  # not a possible name for a file
            return None
        return path if is_image else None


def _cells(column: pd.Series) -> list[str]:
    return as_text(column).to_pylist()


def _reflowed(text: str) -> str:
    """A PDF's lines end at its margin, and would be ragged in a narrower window.

    Only line breaks change, into spaces, so every passage stays at its place.
    """
    if PAGE_BREAK not in text:
        return text
    lines = text.split("\n")
    full = FULL_LINE * sorted(map(len, lines))[len(lines) * 4 // 5]
    wrapped = (len(line) >= full and not line.rstrip().endswith((".", ":", ";")) for line in lines)
    return "".join(line + (" " if joins else "\n") for line, joins in zip(lines, wrapped, strict=True))[:-1]


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
