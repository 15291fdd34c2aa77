"""Each person's secret link. Links outlast a restart, so a page left open goes on where it stopped."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewlabels.data.files.drafts import replacing
from fewlabels.errors import InputError

FILE_NAME = "links.json"


@dataclass(frozen=True)
class Link:
    person: str
    token: str
    is_owner: bool


def new_token() -> str:
    return secrets.token_urlsafe(18)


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
