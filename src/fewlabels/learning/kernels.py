"""Inner products, distances and kernels between dense or sparse rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewlabels.pool import Floats, Matrix, dense

# scikit-learn multiplies sparse rows several times faster than SciPy does, but takes a second to import.
_WORTH_AN_IMPORT = 4_000_000


def squared_norms(rows: Matrix) -> Floats:
    if sparse.issparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", rows, rows)


def inner_products(left: Matrix, right: Matrix) -> Floats:
    if sparse.issparse(left) and left.shape[0] * right.shape[0] > _WORTH_AN_IMPORT:
        from sklearn.utils.extmath import safe_sparse_dot

        return safe_sparse_dot(left, right.T, dense_output=True)
    return dense(left @ right.T)


def squared_distances(left: Matrix, right: Matrix) -> Floats:
    """Centre dense rows first where they lie far from 0: the expansion used here loses their differences."""
    distances = inner_products(left, right)
    distances *= -2
    distances += squared_norms(left)[:, None]
    distances += squared_norms(right)
    return np.maximum(distances, 0, out=distances)


def rbf(left: Matrix, right: Matrix, gamma: float = 1.0) -> Floats:
    distances = squared_distances(left, right)
    distances *= -gamma
    return np.exp(distances, out=distances)


def laplace(left: Matrix, right: Matrix, gamma: float = 1.0) -> Floats:
    distances = squared_distances(left, right)
    np.sqrt(distances, out=distances)
    distances *= -gamma
    return np.exp(distances, out=distances)


def matern(left: Matrix, right: Matrix) -> Floats:
    """Matérn 5/2."""
    values = squared_distances(left, right)
    values *= 5
    distances = np.sqrt(values)
    values /= 3
    values += distances
    values += 1
    values *= np.exp(np.negative(distances, out=distances), out=distances)
    return values


@dataclass(frozen=True)
class Linear:
    """The inner product as plain data, so that a model that holds it can be stored."""

    def __call__(self, left: Matrix, right: Matrix) -> Floats:
        return inner_products(left, right)


@dataclass(frozen=True)
class Radial:
    """A kernel of distances as plain data, so that a model that holds it can be stored."""

    shape: str
    """The name of one of the functions above."""
    gamma: float

    def __call__(self, left: Matrix, right: Matrix) -> Floats:
        return {"rbf": rbf, "laplace": laplace}[self.shape](left, right, self.gamma)
