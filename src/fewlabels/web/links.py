"""Each person's secret link. Links outlast a restart, so a page left open goes on where it stopped."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fewlabels.errors import InputError
from fewlabels.project.store.files import replacing

FILE_NAME = "links.json"


@dataclass(frozen=True)
class Link:
    person: str
    token: str
    is_owner: bool


def issue_links(folder: Path, owner: str, team: Sequence[str], *, anew: bool = False) -> list[Link]:
    """The owner's link, then the team's. A token belongs to a name in a role, so no link gains rights."""
    path = folder / FILE_NAME
    issued = {} if anew else _read(path)
    roles = [(owner, True), *((person, False) for person in dict.fromkeys(team) if person != owner)]
    if missing := [role for role in roles if role not in issued]:
        issued |= {role: secrets.token_urlsafe(18) for role in missing}
        with replacing(path) as draft:
            draft.touch(mode=0o600)
            draft.write_text(json.dumps([[*role, token] for role, token in issued.items()]), encoding="utf-8")
    return [Link(person, issued[person, is_owner], is_owner) for person, is_owner in roles]


def _read(path: Path) -> dict[tuple[str, bool], str]:
    if not path.exists():
        return {}
    try:
        return {(person, is_owner): token for person, is_owner, token in json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: run this again with --new-links") from error
