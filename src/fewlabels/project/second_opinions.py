"""Which rows go to a second person, and to whom. Nobody gets a row that they have already seen."""

import math
import statistics
from collections.abc import Iterable, Mapping

import numpy as np

from fewlabels.answers.reliability import DOUBTED, MOST_ROWS, USUAL_ACCURACY, Guesses
from fewlabels.goals import Learn
from fewlabels.project.annotators import with_fresh_guesses
from fewlabels.project.assignments import may_answer_again
from fewlabels.project.goal import goal_of
from fewlabels.project.goal_checks import unsettled_rows
from fewlabels.project.model_cache import ModelCache
from fewlabels.store.guesses import guessed_after, save_guesses
from fewlabels.store.ledger import Snapshot

LARGEST_SHARE = 0.5
"""Of the rows that go out, the most that are asked again because their label is doubted."""
UNRELIABLE = 0.6
"""Someone less accurate than this gets rows that others have answered, where a slip spoils no label."""
LATEST_ROWS, PAIRED_BELOW = 60, 0.35
"""New rows go to two people once the model's errors on the latest rows are this share of people's."""
FEWEST_BEFORE_PAIRS = 180
"""With fewer labels, too many of the model's errors pass for people's."""
NEARLY_AS_GOOD = 0.03
MOST_CELLS = 400_000


class SecondOpinions:
    """Deals such rows for one round of batches. `rows` has each person's positions, with their questions."""

    def __init__(
        self, snapshots: Mapping[ModelCache, Snapshot], sizes: Mapping[str, int], may_fit: bool
    ) -> None:
        self.rows: dict[str, dict[int, list[int]]] = {person: {} for person in sizes}
        self.set_aside = sorted(next(iter(snapshots.values())).consensus.set_aside.intersection(sizes))
        self.room = dict(sizes) | dict.fromkeys(self.set_aside, 0)
        self.just_picked: dict[ModelCache, list[int]] = {}
        """Labelled rows that each question's goal has picked while this batch was chosen."""
        self._snapshots, self._may_fit = snapshots, may_fit
        self._new: Mapping[str, list[int]] = {}
        self._judged: dict[ModelCache, Snapshot] = {}
        self._for_pairs: dict[str, int] = {}

    def before_new_rows(self, overlap: float) -> None:
        sizes = dict(self.room)
        for models, snapshot in self._snapshots.items():
            self._deal_test_rows(models, unsettled_rows(models.workspace, models, snapshot))
        if overlap:
            # At most twice the usual share, so that a newcomer does not get only other people's rows.
            for person, n in sizes.items():
                self._deal_overlap(person, math.ceil(2 * overlap * n))
        in_team = [
            models for models, snapshot in self._snapshots.items() if len({*sizes, *snapshot.people}) > 1
        ]
        self._deal_doubts(in_team, math.ceil(LARGEST_SHARE * sum(self.room.values())), best_only=True)
        for models in self._judged:
            self._occupy_the_unreliable(models)
        if len(self._snapshots) == 1 < len(sizes) and any(map(self._model_beats_people, self._judged)):
            self._keep_room_for_pairs()

    def pair(self, new: Mapping[str, list[int]]) -> None:
        """Adds others' new rows to a person's own, in the room that was kept for that."""
        single = [(person, at) for person, rows in new.items() for at in rows]
        for person, room in self._for_pairs.items():
            others = [each for each in single if each[0] != person][:room]
            new[person] += [at for _, at in others]
            single = [each for each in single if each not in others]
            self.room[person] += room - len(others)

    def after_new_rows(self, new: Mapping[str, list[int]]) -> None:
        """Fills batches that came short. Here a person alone gets the imported labels that are doubted."""
        self._new = new
        for models, rows in self.just_picked.items():
            self._deal_test_rows(models, rows)
        by_others = [
            models
            for models, snapshot in self._snapshots.items()
            if len({*self.room, *snapshot.consensus.votes.people}) > 1
        ]
        self._deal_doubts(by_others, sum(self.room.values()), best_only=False)

    def store_guesses(self) -> None:
        """From now on they break ties, and tell the learner which labels to leave out."""
        for models, snapshot in self._judged.items():
            guesses = snapshot.consensus.guesses
            if guesses and guesses is not self._snapshots[models].consensus.guesses:
                with models.workspace.store.writing() as db:
                    if (guessed_after(db) or 0) < snapshot.last_told:
                        save_guesses(db, snapshot.last_told, self._fewer(guesses, snapshot))

    def _deal_test_rows(self, models: ModelCache, rows: list[int]) -> None:
        """Rows that a goal or a check needs settled, each to the most reliable person who has room."""
        accuracy = self._snapshots[models].reliability.accuracy if rows else {}
        people = sorted(self.room, key=lambda person: -accuracy.get(person, USUAL_ACCURACY))
        for at in rows:
            if any(self.room.values()) and not self._dealt(models, at):
                self._give(models, at, people)

    def _deal_overlap(self, person: str, most: int) -> None:
        """Rows picked for overlap that one other person has answered or holds, and nobody else."""
        most += len(self.rows[person])
        for models, snapshot in self._snapshots.items():
            for at, row in snapshot.rows.items():
                if (
                    row.shared
                    and len({*row.opinions, *snapshot.holders.get(at, ()), *self._dealt(models, at)}) == 1
                ) and (len(self.rows[person]) < most or at in self.rows[person]):
                    self._give(models, at, [person])

    def _deal_doubts(self, questions: list[ModelCache], most: int, best_only: bool) -> None:
        """The least sure labels first, each to the most reliable person, who must be surer than it is."""
        room = sum(self.room.values())
        doubts = [
            (chance, at, models)
            for models in (questions if most else ())
            for at, chance in self._doubts(models)
        ]
        for chance, at, models in sorted(doubts, key=lambda doubt: doubt[:2]):
            if room - sum(self.room.values()) >= most:
                break
            snapshot = self._judged[models]
            accuracy = {
                person: snapshot.reliability.accuracy.get(person, USUAL_ACCURACY)
                for person in (*self.room, *snapshot.present)
                if person not in snapshot.rows[at].verdicts
            }
            if accuracy and not self._dealt(models, at):
                # A row waits for the better half of those who could answer it, though they ask later.
                least = max(chance, statistics.median(accuracy.values()) - NEARLY_AS_GOOD if best_only else 0)
                able = [person for person in self.room if accuracy.get(person, 0) > least]
                self._give(models, at, sorted(able, key=lambda person: -accuracy[person]))

    def _occupy_the_unreliable(self, models: ModelCache) -> None:
        """Gives them the least sure of the labels that are not waiting for somebody better."""
        snapshot = self._judged[models]
        accuracy, chances = snapshot.reliability.accuracy, snapshot.consensus.chances
        unreliable = [person for person in self.room if accuracy.get(person, USUAL_ACCURACY) < UNRELIABLE]
        # Where nobody is reliable the question is hard, and all go on as before.
        if not unreliable or max(accuracy.values()) < 1 - DOUBTED:
            return
        for at in sorted(
            chances.keys() - snapshot.doubted.keys() - snapshot.holders.keys(),
            key=lambda at: (chances[at], at),
        ):
            if not any(self.room[person] for person in unreliable):
                break
            if not self._dealt(models, at):
                self._give(models, at, unreliable)

    def _model_beats_people(self, models: ModelCache) -> bool:
        """Then a lone answer to a new row spoils more labels than it mends."""
        snapshot = self._judged[models]
        guesses, task = snapshot.consensus.guesses, snapshot.class_list.task
        if not guesses or not task.has_classes or task.multi_label or not any(self.room.values()):
            return False
        # A goal asks for the answers that it needs.
        if len(guesses.positions) < FEWEST_BEFORE_PAIRS or goal_of(models.workspace, snapshot) != Learn():
            return False
        guessed = dict(zip(guesses.positions.tolist(), guesses.table.argmax(axis=1).tolist(), strict=True))
        latest = sorted(guessed, key=lambda at: snapshot.rows[at].entries[0].number)[-LATEST_ROWS:]
        reliability = snapshot.reliability
        of_model = np.mean([1 - reliability.chance(at, (guesses.classes[guessed[at]],)) for at in latest])
        errors = [1 - reliability.accuracy.get(person, USUAL_ACCURACY) for person in self.room]
        return bool(of_model < PAIRED_BELOW * np.average(errors, weights=list(self.room.values())))

    def _keep_room_for_pairs(self) -> None:
        """Up to half of all the room, from those who have the least. One person alone keeps none."""
        left = min(sum(self.room.values()) // 2, sum(self.room.values()) - max(self.room.values()))
        for person in sorted(self.room, key=self.room.__getitem__):
            self._for_pairs[person] = min(self.room[person], left)
            self.room[person] -= self._for_pairs[person]
            left -= self._for_pairs[person]

    def _doubts(self, models: ModelCache) -> Iterable[tuple[int, float]]:
        if models not in self._judged:
            snapshot = self._snapshots[models]
            self._judged[models] = with_fresh_guesses(models, snapshot) if self._may_fit else snapshot
        snapshot = self._judged[models]
        return ((at, chance) for at, chance in snapshot.doubted.items() if at not in snapshot.holders)

    def _give(self, models: ModelCache, position: int, people: list[str]) -> None:
        """To the first of them who may have it and has room. Further questions of a row take no room."""
        for person in people:
            rows, snapshot = self.rows[person], self._snapshots[models]
            if person in self._dealt(models, position) or not may_answer_again(snapshot, position, person):
                continue
            if position in rows or (self.room[person] and position not in self._new.get(person, ())):
                self.room[person] -= position not in rows
                rows.setdefault(position, []).append(models.workspace.number)
                return

    def _dealt(self, models: ModelCache, position: int) -> list[str]:
        return [
            person for person, rows in self.rows.items() if models.workspace.number in rows.get(position, ())
        ]

    def _fewer(self, guesses: Guesses, snapshot: Snapshot) -> Guesses:
        """Of many rows, those that have or await several answers, and a random part of the others."""
        asked_again = {*snapshot.holders, *(at for rows in self.rows.values() for at in rows)}
        wanted = [
            at in asked_again or len(snapshot.rows[at].verdicts) > 1 for at in guesses.positions.tolist()
        ]
        ranks = np.random.default_rng(0).random(len(wanted)) - wanted
        kept = np.sort(np.argsort(ranks)[: min(MOST_ROWS, MOST_CELLS // guesses.table.shape[1])])
        return Guesses(guesses.positions[kept], guesses.table[kept], guesses.classes)
