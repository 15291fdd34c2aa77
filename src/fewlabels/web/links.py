"""Each person's secret link, and what else a project's page remembers from one start to the next.

Links outlast a restart, so a page left open goes on where it stopped.
"""

import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError
from fewlabels.project import Project

FILE_NAME, SETTINGS_FILE = "links.json", "page.json"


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
        path = folder / SETTINGS_FILE
        try:
            return cls(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged: delete it, and name the team again with --by") from error

    def write(self, folder: Path) -> None:
        with replacing(folder / SETTINGS_FILE) as draft:
            draft.write_text(json.dumps(asdict(self)), encoding="utf-8")


@dataclass(frozen=True)
class Link:
    person: str
    token: str
    is_owner: bool


def new_token() -> str:
    return secrets.token_urlsafe(18)


def set_team(project: Project, settings: PageSettings, *, anew: bool = False) -> tuple[list[Link], list[str]]:
    """Remembers the settings. Returns the links, and who has lost theirs; the rows of those go back."""
    assert project.path
    before = PageSettings.read(project.path).team
    links = issue_links(project.path, str(settings.owner), settings.team, anew=anew)
    settings.write(project.path)
    staying = {link.person.casefold() for link in links}
    withdrawn = [person for person in before if person.casefold() not in staying]
    for person in withdrawn:
        project.release(person, lapsing_only=True)
    return links, withdrawn


def issue_links(folder: Path, owner: str, team: Sequence[str], *, anew: bool = False) -> list[Link]:
    """The owner's link, then the team's. Every other link is withdrawn for good.

    A token belongs to a name in a role, so no link gains rights.
    """
    issued = [] if anew else read_links(folder)
    tokens = {(link.person.casefold(), link.is_owner): link.token for link in issued}
    roles = [(owner, True), *((person, False) for person in dict.fromkeys(team) if person != owner)]
    links = [
        Link(person, tokens.get((person.casefold(), is_owner)) or new_token(), is_owner)
        for person, is_owner in roles
    ]
    if links != issued:
        with replacing(folder / FILE_NAME) as draft:
            draft.touch(mode=0o600)
            records = [[link.person, link.is_owner, link.token] for link in links]
            draft.write_text(json.dumps(records), encoding="utf-8")
    return links


def read_links(folder: Path) -> list[Link]:
    """The links that are valid now. A running page reads them for each request, so it follows any change."""
    path = folder / FILE_NAME
    try:
        return [
            Link(str(person), str(token), bool(is_owner))
            for person, is_owner, token in json.loads(path.read_bytes())
        ]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: run `fewlabels label` with --new-links") from error
