"""The page's one frequent request: store a person's actions, and reply with the rows that they hold."""

import time
from typing import Any, Literal

import pandas as pd

from fewlabels.answers.spelling import SKIP
from fewlabels.errors import InputError
from fewlabels.project import Project
from fewlabels.store.log import REVIEW_ORIGIN
from fewlabels.web.calls import Call
from fewlabels.web.cards import CardMaker
from fewlabels.web.group_commit import GroupCommit
from fewlabels.web.links import Link
from fewlabels.web.prefetcher import Prefetcher
from fewlabels.web.wire import read_label


class Turns:
    def __init__(self, project: Project, prefetcher: Prefetcher, maker: CardMaker) -> None:
        self._maker = maker
        self._project = project
        self._prefetcher = prefetcher
        self._commits = GroupCommit(project)

    def turn(self, call: Call) -> dict[str, Any]:
        """Safe to send twice. Cards come only for the rows that the page does not `have`.

        `refusals` has an entry for each action: null once it is on disk, or else why it was not stored.
        """
        return self._commits.run(lambda: self._turn(call)) if call.get("actions", list) else self._turn(call)

    def _turn(self, call: Call) -> dict[str, Any]:
        """It may run within a transaction, so it must never wait for the model's process."""
        have, actions = set(call.ids("have")), call.get("actions", list)
        refusals = [self._refusal(call, action) for action in actions]
        active, grid, whole = (call.get(name, bool, False) for name in ("active", "grid", "whole"))
        queue = self._prefetcher.queue(call.person, active=active, grid=grid, whole=whole)
        ids = [card.id for card in queue.cards]
        # A row that Undo brought back is shown even if it has gone to someone else since.
        undone = call.ids("undone")
        unread = [id_ for id_ in undone if id_ not in have and id_ not in ids]
        cards = [card for card in queue.cards if card.id not in have]
        cards += self._maker.cards(unread) if unread else []
        return {
            "refusals": refusals,
            "queue": ids,
            "measuring": list(map(str, self._project.measuring([*ids, *undone]))),
            "secondOpinions": list(map(str, self._project.second_opinions(call.person))),
            "settled": queue.settled,
            "cards": [vars(card) for card in cards],
            "exhausted": queue.exhausted,
            "filling": queue.filling,
            "problem": queue.problem,
            "now": time.time(),
        }

    def _refusal(self, call: Call, action: Any) -> str | None:
        try:
            self._act(Call(call.link, action if isinstance(action, dict) else {}))
        except InputError as error:
            if not isinstance(cause := error.__cause__, InputError):
                return str(error)
            # The page names the row itself, so it gets only the cause, after any question's name.
            named = [f"{name}: {cause}" for name in self._project.questions]
            return next((each for each in named if str(error).endswith(f", {each}")), str(cause))
        return None

    def _act(self, call: Call) -> None:
        project, person, ids = self._project, call.person, call.ids()
        match call.get("action", str):
            case "answer" | "skip":
                self._tell(call, "page")
                self._prefetcher.note_answer(person, _time(call))
            case "grid":
                if len(project.measuring(ids)):
                    raise InputError("rows of a random sample are answered one by one: leave the grid")
                self._tell(call, "grid")
            case "settle":
                self._correct(call)
            case "undo":
                for id_ in ids:
                    project.undo(
                        person, row=id_, given_at=_time(call), idle_seconds=self._prefetcher.idle_seconds
                    )
            case "unskip":
                call.question(project).unskip(ids, person)
            case "confirm":
                call.question(project).confirm(ids, person)
            case "comment":
                for id_ in ids:
                    project.comment(id_, call.get("text", str), person, given_at=_time(call))
            case "release":
                project.release(person, lapsing_only=True)
            case other:
                raise InputError(f"there is no action {other[:40]!r}: reload the page")

    def _tell(self, call: Call, origin: str) -> None:
        answers = self._answers(call)
        # Words that were marked for a question which then was not asked are dropped.
        marked = {
            name: words
            for name, words in call.get("evidence", dict, {}).items()
            if name in call.get("labels", dict, {})
        }
        evidence = dict.fromkeys(answers, marked) if marked else None
        self._project.tell(
            answers, call.person, evidence=evidence, origin=origin, new_classes=False, given_at=_time(call)
        )

    def _answers(self, call: Call) -> dict[str, Any]:
        """From `labels` by question, where null skips one, or from one question's `label`."""
        project, labels = self._project, call.get("labels", dict, {})
        if not labels and call.get("action", str) == "skip":
            return dict.fromkeys(call.ids(), SKIP)
        if labels:
            answer = {
                name: SKIP if label is None else read_label(project.question(name), label)
                for name, label in labels.items()
            }
        else:
            question = call.question(project)
            answer = {question.name: read_label(question, call.values.get("label"))}
        return dict.fromkeys(call.ids(), answer)

    def _correct(self, call: Call) -> None:
        """A label that was chosen in Review, with the row's answers in view."""
        question, at = call.question(self._project), _time(call)
        for id_, answer in self._answers(call).items():
            told = question.answers_to(id_)
            if (effect := correction_effect(told, call.link)) == "refused":
                raise InputError(f"{told['by'].iloc[-1]} has settled this row: ask them to change it")
            store = question.settle if effect == "ruling" else question.tell
            origin = REVIEW_ORIGIN if effect == "objection" else "page"
            store({id_: answer}, call.person, origin=origin, new_classes=False, given_at=at)


def correction_effect(told: pd.DataFrame, link: Link) -> Literal["answer", "objection", "ruling", "refused"]:
    """What becomes of this person's correction of a row that has these answers. Only the owner overrules."""
    others = [by is None or by.casefold() != link.person.casefold() for by in told["by"]]
    if told["ruling"].any():
        return "ruling" if link.is_owner or not others[-1] else "refused"
    if not any(others):
        return "answer"
    return "ruling" if link.is_owner else "objection"


def _time(call: Call) -> float:
    """When the answer was given, on the server's clock. With its row and person, that names the answer."""
    at = call.values.get("at")
    if not isinstance(at, int | float) or not 0 < at < 2**40:
        raise InputError("the request does not say when it was made: reload the page")
    return float(at)
