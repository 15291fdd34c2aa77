"""Goals as users write them: `find:label=include,recall=0.95`, or the same as a mapping."""

import dataclasses
import json
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

from fewlabels.errors import InputError

EXAMPLES = "accuracy:at_least=0.97, find:label=NAME,recall=0.95, shares:within=0.02 or best"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_SETTING = re.compile(rf"\s*([\w-]+)\s*=\s*({_QUOTED}|.*?)\s*(?:,(?=\s*[\w-]+\s*=)|$)", re.DOTALL)


def read_spec(spec: str | Mapping[str, Any], kinds: Mapping[str, type]) -> Any:
    """A value runs to the next `,name=`. One that holds such text itself goes in double quotes."""
    if isinstance(spec, str):
        kind, _, rest = spec.partition(":")
        kind, settings = kind.strip().lower(), _settings(rest.strip())
    elif isinstance(spec, Mapping):
        kind, settings = str(spec.get("kind")), {key: value for key, value in spec.items() if key != "kind"}
    else:
        raise InputError(f"a goal is text such as {EXAMPLES}, not {spec!r}")
    if kind not in kinds:
        raise InputError(f"there is no goal {kind!r}: use {EXAMPLES}")
    fields = {each.name: each for each in dataclasses.fields(kinds[kind]) if each.repr}
    takes = ", ".join(f"{name}=…" for name in fields) or "none"
    for name in settings.keys() - fields.keys():
        raise InputError(f"the goal {kind} has no setting {name!r}: it takes {takes}")
    for name, each in fields.items():
        if each.default is dataclasses.MISSING and settings.get(name) in (None, ""):
            raise InputError(f"the goal {kind} needs {name}=…, as in {EXAMPLES}")
    return kinds[kind](
        **{
            name: _number(name, value) if fields[name].type is float else value
            for name, value in settings.items()
        }
    )


def spec_of(goal: Any) -> str:
    """The text that `read_spec` turns into this goal."""
    values = {each.name: getattr(goal, each.name) for each in dataclasses.fields(goal) if each.repr}
    settings = [f"{name}={_written(value)}" for name, value in values.items() if value != ""]
    return ":".join(filter(None, [goal.kind, ",".join(settings)]))


def require_share(name: str, value: float) -> None:
    if not 0 < value <= 1:
        raise InputError(f"{name} is a share above 0 and at most 1, such as 0.95 or 95%, not {value:g}")


def _settings(text: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    start = 0
    while start < len(text):
        if not (found := _SETTING.match(text, start)):
            raise InputError(f"cannot read {text[start:]!r} in the goal: write name=value, as in {EXAMPLES}")
        name, value = found[1].replace("-", "_"), found[2]
        if name in settings:
            raise InputError(f"the goal gives {name} twice: give it once")
        try:
            settings[name] = json.loads(value, strict=False) if re.fullmatch(_QUOTED, value) else value
        except ValueError as error:
            raise InputError(f"cannot read {value} in the goal: write a backslash twice") from error
        start = found.end()
    return settings


def _number(name: str, value: Any) -> float:
    try:
        if isinstance(value, str):
            return round(float(value[:-1]) / 100, 12) if value.endswith("%") else float(value)
        if type(value) is not bool and isinstance(value, Real):
            return float(value)
    except ValueError:
        pass
    raise InputError(f"{name} must be a number such as 0.95, not {value!r}")


def _written(value: Any) -> str:
    text = str(value)
    return json.dumps(text, ensure_ascii=False) if re.search(r'[,="]|^\s|\s$', text) else text
