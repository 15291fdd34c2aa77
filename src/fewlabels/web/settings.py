"""What a project's page remembers from one start to the next."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError

FILE_NAME = "page.json"


@dataclass(frozen=True)
class PageSettings:
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    """Browsers keep unsent answers under it, so those never reach another project."""
    owner: str | None = None
    team: list[str] = field(default_factory=list)
    images: str | None = None
    ports: list[int] = field(default_factory=list)
    """Every port on which a browser may hold unsent answers, the usual one first."""
    address: str | None = None
    """What the links started with when the page last ran."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        try:
            return cls(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged: delete it, and name the team again with --by") from error

    def write(self, folder: Path) -> None:
        with replacing(folder / FILE_NAME) as draft:
            draft.write_text(json.dumps(asdict(self)), encoding="utf-8")
