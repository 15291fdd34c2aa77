"""A project's use of a language model, for hints and for themes' names: what is sent, and what is kept."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import listed, require_name
from fewlabels.errors import InputError, option, require_whole_number
from fewlabels.features.progress import embedding_bar
from fewlabels.hints.client import ChatClient, LLMError, Server
from fewlabels.hints.kinds import kind_of
from fewlabels.hints.labeller import Labeller, Outcome
from fewlabels.hints.prompt import LONGEST_ROW, Cells, Prompt
from fewlabels.hints.reading import HintCells
from fewlabels.pool import Ints
from fewlabels.project.hints import require_source, write
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.passages import for_prompt
from fewlabels.project.themes import Theme
from fewlabels.store import hints as stored
from fewlabels.store.contents import Contents
from fewlabels.store.ledger import Snapshot
from fewlabels.store.settings import COLUMNS, GUIDELINES
from fewlabels.store.workspace import Workspace
from fewlabels.strategies import choose
from fewlabels.wording import counted

SENT_ROLES = ("text", "category", "number", "date")
MOST_PARALLEL = 256
ROUNDS, SMALLEST_ROUND = 4, 100
MOST_CHOSEN = 10_000
"""Past this many, the choice of rows gains the model nothing, so the rest are random."""
ANSWERED_SHARE = 0.1
ROWS_MEASURED, ROWS_READ_AT_ONCE = 200, 2_000
LONGEST_THEME_NAME = 60
_NAME_A_THEME = (
    "Each row holds the telling words and some examples of one group of similar items. Its label is an "
    'object with a "name" for the group, of one to four words, and a "description" of one sentence. Write '
    "both in the language of the examples."
)
_NAME_SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "description": {"type": "string"}},
    "required": ["name", "description"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class LLMOptions:
    """As `Project.ask_llm` describes them."""

    n: int | None = None
    source: str | None = None
    instructions: str = ""
    columns: Sequence[str] = ()
    examples: int = 8
    parallel: int = 8
    timeout: float = 60.0
    proxy: str | None = None
    key: str | None = field(default=None, repr=False)
    progress: Callable[[int, int], object] | None = None

    def __post_init__(self) -> None:
        require_whole_number("number of rows", self.n or 0)
        require_whole_number("number of examples", self.examples)
        require_whole_number("number of parallel requests", self.parallel)
        if not 1 <= self.parallel <= MOST_PARALLEL:
            raise InputError(f"{option('parallel')} must be from 1 to {MOST_PARALLEL}, not {self.parallel}")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout <= 86_400:
            raise InputError(
                f"{option('timeout')} must be a number of seconds, up to a day, not {self.timeout!r}"
            )


@dataclass(frozen=True)
class Plan:
    """What a run is about to send."""

    host: str
    rows: int
    tokens: int
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass
class Asked:
    """What a run did."""

    source: str
    hints: int = 0
    """How many it stored."""
    cut: list[Any] = field(default_factory=list)
    """The ids of the rows that were too long, of which only the start was sent."""
    failed: dict[Any, str] = field(default_factory=dict)
    """By id, why the model gave no label. The next run asks for these rows again."""

    def __str__(self) -> str:
        lines = [f"Stored {counted(self.hints, 'hint')} from {self.source}."]
        if self.cut:
            lines.append(
                "Some rows were too long, so only the start was sent: "
                f"{counted(len(self.cut), 'row')} ({listed(self.cut)})."
            )
        if self.failed:
            first = next(iter(self.failed.values()))
            lines.append(f"No label for {counted(len(self.failed), 'row')} ({listed(self.failed)}): {first}.")
            lines.append("Running this again asks for them again.")
        return "\n".join(lines)


def announce(plan: Plan) -> bool:
    print(plan, file=sys.stderr)
    return True


def ask_llm(
    workspace: Workspace,
    models: ModelCache,
    url: str,
    model: str,
    options: LLMOptions,
    confirm: Callable[[Plan], bool] | None = None,
) -> Asked:
    server = _server(url, model, options)
    with workspace.blobs.lock("llm", timeout=0) as won:
        if not won:
            raise InputError("this project is asking a language model already: wait for that run, or stop it")
        run = _Run(workspace, models, options.source or model, options)
        if run.wanted() and (confirm or announce)(run.plan(server, model)):
            with closing(ChatClient(server, model, options.timeout, options.proxy)) as client:
                run.ask(Labeller(client, run.prompt, options.parallel))
        return run.asked


def name_themes(
    workspace: Workspace,
    themes: Sequence[Theme],
    url: str,
    model: str,
    options: LLMOptions,
    confirm: Callable[[Plan], bool] | None = None,
) -> list[Theme]:
    """One request for each theme, with its words and examples. With no usable reply, it keeps its name."""
    server, named = _server(url, model, options), list(themes)
    columns = _columns(workspace, options.columns)
    prompt = Prompt(_NAME_A_THEME, _NAME_SCHEMA, instructions=options.instructions)
    groups = []
    for theme in themes:
        rows = _rows(workspace.contents(), columns, np.array(workspace.positions_of(theme.examples), np.intp))
        examples = {
            f"example {place}": " | ".join(cells.values()) for place, (_, cells) in enumerate(rows, 1)
        }
        groups.append({"words": ", ".join(theme.words), **examples})

    def keep(outcome: Outcome) -> None:
        reply = outcome.label if isinstance(outcome.label, dict) else {"name": outcome.label}
        name, description = (" ".join(str(reply.get(key) or "").split()) for key in ("name", "description"))
        if 0 < len(name) <= LONGEST_THEME_NAME and all(
            name.casefold() != each.name.casefold() for each in named
        ):
            named[outcome.position] = replace(themes[outcome.position], name=name, description=description)

    n_rows, tokens = sum(len(each.examples) for each in themes), sum(map(prompt.tokens, groups))
    also = " Each theme's telling words go too."
    if (confirm or announce)(_plan(server, model, options, n_rows, tokens, columns, also)):
        with closing(ChatClient(server, model, options.timeout, options.proxy)) as client:
            Labeller(client, prompt, options.parallel).label(enumerate(groups), keep)
        if themes and named == list(themes):
            raise LLMError(f"{model} gave no usable name for any theme: try again, or use another model")
    return named


def _server(url: str, model: str, options: LLMOptions) -> Server:
    if not isinstance(model, str) or not model.strip():
        raise InputError(f"{model!r} is not a model's name: give the name that the server uses")
    return Server.at(url, options.key)


def _plan(
    server: Server, model: str, options: LLMOptions, rows: int, tokens: float, columns: list[str], also: str
) -> Plan:
    rounded = int(float(f"{tokens:.2g}"))
    text = (
        f"Sending {counted(rows, 'row')} to {model} at {server.host}: about {rounded:,} tokens. "
        f"Columns: {listed(columns, len(columns))}.{also}"
        + f" The key {server.key_origin} goes with them." * bool(server.key)
        + " They go through your proxy." * bool(options.proxy)
        + " The connection is not encrypted." * server.exposed
    )
    return Plan(server.host, rows, rounded, text)


class _Run:
    def __init__(self, workspace: Workspace, models: ModelCache, source: str, options: LLMOptions) -> None:
        self._workspace, self._models, self._options = workspace, models, options
        self._snapshot = snapshot = workspace.snapshot()
        self._contents = contents = workspace.contents()
        self._rng = np.random.default_rng([workspace.seed, 7])
        self._columns = _columns(workspace, options.columns)
        self.asked = Asked(source)
        with workspace.store.reading() as db:
            require_source(db, source)
            self._has_hint = stored.read_hints(db, source, np.arange(len(contents))).codes > 0
        self._is_open = ~self._has_hint
        self._left = len(contents) if options.n is None else options.n - np.count_nonzero(~self._is_open)
        # The examples are never asked about, so they cannot flatter the model's accuracy.
        examples = _examples(snapshot, options.examples, self._rng)
        self._is_open[examples] = False
        classes, rules = snapshot.class_list, kind_of(workspace.task)
        labels = [rules.as_reply(classes.label(snapshot.answers[at].classes)) for at in examples.tolist()]
        self._guidelines = workspace.store.get(GUIDELINES)
        instructions = "\n\n".join(filter(None, [self._guidelines, options.instructions]))
        self.prompt = Prompt(
            *rules.question(classes, snapshot.classes, bool(instructions or labels)),
            examples=[(cells, label) for (_, cells), label in zip(self._rows(examples), labels, strict=True)],
            instructions=instructions,
        )

    def wanted(self) -> int:
        return int(max(min(self._left, np.count_nonzero(self._is_open)), 0))

    def plan(self, server: Server, model: str) -> Plan:
        rows = self.wanted()
        some = self._rng.permutation(np.flatnonzero(self._is_open))[:ROWS_MEASURED]
        tokens = rows * float(np.mean([self.prompt.tokens(cells) for _, cells in self._rows(some)]))
        examples = len(self.prompt.examples)
        also = f" Each request also shows {counted(examples, 'answered row')}." * bool(examples)
        also += " The guidelines go with each request." * bool(self._guidelines)
        return _plan(server, model, self._options, rows, tokens, self._columns, also)

    def ask(self, labeller: Labeller) -> None:
        total, progress = self.wanted(), self._options.progress
        with embedding_bar(total, title="Asking") as advance:

            def keep(outcome: Outcome) -> None:
                self._store(outcome)
                advance(1)
                if progress and progress(self.asked.hints + len(self.asked.failed), total) is False:
                    labeller.stopped = True

            try:
                for positions in self._rounds():
                    labeller.label(self._rows(positions), keep)
                    if labeller.stopped:
                        return
                if self.asked.failed and not self.asked.hints:
                    raise LLMError(next(iter(self.asked.failed.values())))
            except LLMError as error:
                if not self.asked.hints:
                    raise
                kept = counted(self.asked.hints, "hint")
                failed = f", has none for {listed(self.asked.failed)}" * bool(self.asked.failed)
                raise LLMError(
                    f"{error}. The project keeps {kept}{failed}, and running this again goes on from there"
                ) from None

    def _rounds(self) -> Iterator[Ints]:
        """First some answered rows, which show how good the LLM is. Later rounds learn from the earlier."""
        total = self.wanted()
        if total == np.count_nonzero(self._is_open):
            yield self._all_open()
            return
        answered = self._rng.permutation(np.array(sorted(self._snapshot.answers), np.intp))
        answered = answered[self._is_open[answered]]
        yield self._taken(answered[: int(ANSWERED_SHARE * total)])
        step, chosen = max(-(-min(total, MOST_CHOSEN) // ROUNDS), SMALLEST_ROUND), 0
        while (
            chosen < MOST_CHOSEN
            and self.wanted()
            and len(positions := self._choose(min(step, self.wanted())))
        ):
            chosen += len(positions)
            yield self._taken(positions)
        yield self._taken(self._rng.permutation(np.flatnonzero(self._is_open))[: self.wanted()])

    def _all_open(self) -> Ints:
        """Rows that an earlier run passed over come last, since failing again they would stop this one."""
        order = np.random.default_rng([self._workspace.seed, 8]).permutation(len(self._is_open))
        order = order[np.argsort(~np.isin(order, list(self._snapshot.answers)), kind="stable")]
        order = np.roll(order, -1 - np.flatnonzero(self._has_hint[order]).max(initial=-1))
        return order[self._is_open[order]]

    def _choose(self, size: int) -> Ints:
        with self._models.training_set(self._snapshot, whole=True) as training_set:
            learner, labels = training_set.learner, training_set.labels
            # Rows that were appended meanwhile wait for the next run.
            closed = np.concatenate([~self._is_open, np.ones(len(learner.pool) - len(self._is_open), bool)])
            closed[labels.positions] = False
            batch = choose("auto", learner, labels, size, pending=np.flatnonzero(closed).tolist())
        return np.array(batch.ids, np.intp)

    def _taken(self, positions: Ints) -> Ints:
        self._is_open[positions] = False
        self._left -= len(positions)
        return positions

    def _rows(self, positions: Ints) -> Iterator[tuple[int, Cells]]:
        rows = _rows(self._contents, self._columns, positions)
        while some := dict(islice(rows, ROWS_READ_AT_ONCE)):
            yield from for_prompt(self._models, some, LONGEST_ROW).items()

    def _store(self, outcome: Outcome) -> None:
        if outcome.failure:
            self.asked.failed[self._workspace.ids_at([outcome.position])[0]] = str(outcome.failure)
            return
        cells = HintCells.of([outcome.label], [outcome.confidence])
        with self._workspace.store.writing() as db:
            write(db, self.asked.source, np.array([outcome.position]), cells, self._snapshot.class_list)
        self.asked.hints += 1
        if outcome.cut:
            self.asked.cut += self._workspace.ids_at([outcome.position])


def _rows(contents: Contents, names: list[str], positions: Ints) -> Iterator[tuple[int, Cells]]:
    for start in range(0, len(positions), ROWS_READ_AT_ONCE):
        some = positions[start : start + ROWS_READ_AT_ONCE]
        table = contents.table(some)
        columns = [as_text(table[name]).to_pylist() for name in names]
        for position, *cells in zip(some.tolist(), *columns, strict=True):
            yield position, {name: cell for name, cell in zip(names, cells, strict=True) if cell}


def _columns(workspace: Workspace, named: Sequence[str]) -> list[str]:
    """By default the features. Ids, labels, hints and whatever was left out stay on this machine."""
    roles, present = workspace.store.get(COLUMNS), list(workspace.contents().table([]).columns)
    if named:
        columns = [require_name(name, present) for name in ([named] if isinstance(named, str) else named)]
        if answers := [name for name, role, *_ in roles if role == "label" and name in columns]:
            raise InputError(
                f"{answers[0]!r} holds the labels, which the language model must not see: leave it out"
            )
        return columns
    if columns := [name for name, role, *_ in roles if role in SENT_ROLES and name in present]:
        return columns
    remedy = (
        f"name the columns to send with {option('columns')}" if present else "make a project from the texts"
    )
    raise InputError(
        f"none of the features is text, a number or a category that a language model could read: {remedy}"
    )


def _examples(snapshot: Snapshot, size: int, rng: np.random.Generator) -> Ints:
    """Answered rows, with each different answer in turn."""
    by_answer = defaultdict(list)
    for position in rng.permutation(sorted(snapshot.answers)).tolist():
        by_answer[snapshot.answers[position].classes].append(position)
    in_turn = [position for position in chain(*zip_longest(*by_answer.values())) if position is not None]
    return np.array(in_turn[:size], np.intp)
