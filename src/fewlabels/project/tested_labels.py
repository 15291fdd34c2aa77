"""The labels that the goal `accuracy` tested, kept with a model so that it gives the same rows the same.

The model goes on learning after the guesses are frozen. New rows get the benefit of that. A row of the
project is known again by a hash of its features, wherever it comes from.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fewlabels.archive import operation
from fewlabels.data.columns.roles import Column, parse
from fewlabels.data.files.cells import as_text
from fewlabels.data.options import FEATURE_ROLES
from fewlabels.learning import Predictions
from fewlabels.pool import Floats, Pool, Rows
from fewlabels.pool.rows import is_sparse
from fewlabels.project import goal
from fewlabels.project.goal_rows import chunks
from fewlabels.project.ingest import schema_of
from fewlabels.project.model_cache import ModelCache
from fewlabels.project.predictions import SOURCES, LabelledRows


@operation("tested labels")
class TestedLabels:
    keys: np.ndarray
    """In ascending order."""
    classes: np.ndarray
    confidence: Floats

    @classmethod
    def of(cls, models: ModelCache) -> "TestedLabels | None":
        """None unless the question's goal has frozen its guesses."""
        workspace = models.workspace
        if not goal.has_frozen_guesses(workspace):
            return None
        rows, contents = LabelledRows.of_project(workspace, models, quiet=True), workspace.contents()
        columns = schema_of(workspace).columns
        keys = np.concatenate([_cell_keys(contents.table(chunk), columns) for chunk in chunks(contents)])
        keys = (keys + _vector_keys(models.features().whole().pool))[: len(rows)]
        # One person's answer must not relabel all the equal rows that were left to the model.
        order = np.argsort(rows.sources != SOURCES.index("model"), kind="stable")
        keys, firsts = np.unique(keys[order], return_index=True)
        classes = rows.predictions.classes[order[firsts]]
        classes = classes if classes.dtype == bool else classes.astype(np.min_scalar_type(classes.max()))
        return cls(keys, classes, rows.predictions.confidence[order[firsts]].astype(np.float32))

    def applied(self, rows: LabelledRows, keys: np.ndarray) -> LabelledRows:
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        known = np.flatnonzero(self.keys[places] == keys)
        tested = Predictions(rows.predictions.classes.copy(), rows.predictions.confidence.copy())
        tested.classes[known] = self.classes[places[known]]
        tested.confidence[known] = self.confidence[places[known]]
        if rows.probabilities is None:
            return replace(rows, predictions=tested)
        probabilities = rows.task.with_classes("probabilities").made_to_agree(rows.probabilities, tested)
        return replace(rows, predictions=tested, probabilities=probabilities)


def row_keys(table: pd.DataFrame | None, columns: Sequence[Column], pool: Pool) -> np.ndarray:
    """Embeddings are left out, since their last digits depend on which rows were embedded together."""
    return _cell_keys(
        pd.DataFrame(index=range(len(pool))) if table is None else table, columns
    ) + _vector_keys(pool)


def _cell_keys(table: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    cells = {
        each.name: parse(each, table[each.name])
        if each.role in ("number", "date")
        else as_text(table[each.name]).to_numpy(zero_copy_only=False)
        for each in columns
        if each.role in FEATURE_ROLES
    }
    if not cells:
        return np.zeros(len(table), np.uint64)
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()


def _vector_keys(pool: Pool) -> np.ndarray:
    """The bits of each number times an odd factor for its column, summed. A zero adds nothing."""
    if "vectors" not in pool.parts:
        return np.zeros(len(pool), np.uint64)
    factors = pd.util.hash_array(np.arange(1, pool.parts["vectors"].shape[1] + 1)) | np.uint64(1)

    def of_block(rows: Rows) -> np.ndarray:
        matrix = rows.parts["vectors"].astype(np.float32)
        if is_sparse(matrix):
            matrix.data = matrix.data.view(np.uint32).astype(np.uint64)
            return matrix @ factors
        return np.einsum("ij,j->i", matrix.view(np.uint32), factors)

    return pool.map_blocks(of_block, np.concatenate, threaded=True)
