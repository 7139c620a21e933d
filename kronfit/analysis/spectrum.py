"""The leading eigenvalues or singular values of the adjacency matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, eigsh

from kronfit.analysis.adjacency import Adjacency
from kronfit.execution.blas import limit_blas_threads
from kronfit.graph import Floats

EIGENVALUE_COUNT = 16
MAX_DENSE_NODES = 300
# The relative residual. On a clustered spectrum, the iteration count grows as its inverse square root.
RESIDUAL_TOLERANCE = 1e-2
# ARPACK's tolerance is relative, so it is unattainable at 0. No integer matrix has the eigenvalue -SHIFT.
SHIFT = 0.5

type Operator = Callable[[Floats], Floats]


class Spectrum(NamedTuple):
    values: Floats  # In descending order.
    leading_vector: Floats  # Absolute values.


def uses_dense_solver(adjacency: Adjacency) -> bool:
    """Return whether `compute_spectrum` is exact for `adjacency`."""
    return adjacency.num_nodes <= MAX_DENSE_NODES


def compute_spectrum(adjacency: Adjacency, directed: bool, rng: np.random.Generator) -> Spectrum:
    """Compute the largest eigenvalues or, if `directed`, singular values and the right singular vector."""
    if not adjacency.num_nodes:
        return Spectrum(np.zeros(0), np.zeros(0))

    def multiply(vector: Floats) -> Floats:
        product = adjacency.multiply(vector)
        return adjacency.multiply(product, transposed=True) if directed else product

    with limit_blas_threads():
        if uses_dense_solver(adjacency):
            values, vectors = np.linalg.eigh([multiply(row) for row in np.eye(adjacency.num_nodes)])
            leading_vector = vectors[:, -1]
        else:
            basis = _find_leading_subspace(multiply, adjacency.num_nodes, rng).astype(float)
            # A Rayleigh-Ritz step in float64 makes each value a lower bound of the exact one.
            whitening = np.linalg.inv(np.linalg.cholesky(basis @ basis.T))
            projection = np.array([basis @ multiply(row) for row in basis])
            values, vectors = np.linalg.eigh(whitening @ projection @ whitening.T)
            leading_vector = vectors[:, -1] @ whitening @ basis
    values = values[::-1][:EIGENVALUE_COUNT]
    values[np.abs(values) < 1e-12 * values[0]] = 0
    # LAPACK's last digit can differ between two runs.
    return Spectrum(np.round(np.sqrt(values) if directed else values, 10), np.abs(leading_vector))


def _find_leading_subspace(multiply: Operator, size: int, rng: np.random.Generator) -> Floats:
    """Return float32 rows that approximately span the `EIGENVALUE_COUNT` leading eigenvectors.

    One Lanczos run finds one copy of a repeated eigenvalue. Further runs on the deflated operator add the
    eigenvectors that it missed.
    """
    values, basis = _run_lanczos(multiply, size, EIGENVALUE_COUNT, rng)
    for _ in range(EIGENVALUE_COUNT):
        threshold = np.sort(values)[-EIGENVALUE_COUNT]
        deflated = _deflate_operator(multiply, basis, np.maximum(values - threshold, 0))
        value, vector = _run_lanczos(deflated, size, 1, rng)
        rounding_error = 16 * np.finfo(np.float32).eps * values.max()
        if value[0] <= threshold + RESIDUAL_TOLERANCE * abs(threshold + SHIFT) + rounding_error:
            break
        vector -= vector @ basis.T @ basis
        if (norm := np.linalg.norm(vector)) < 0.1:  # It is a rounding error of the deflation.
            break
        values, basis = np.append(values, value), np.vstack([basis, vector / norm])
    return basis


def _deflate_operator(multiply: Operator, basis: Floats, reductions: Floats) -> Operator:
    """Return the operator with the eigenvalue of each row of `basis` lowered by one of `reductions`."""
    return lambda vector: multiply(vector) - (reductions * (basis @ vector)) @ basis


def _run_lanczos(
    multiply: Operator, size: int, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the `count` largest eigenvalues, and their vectors as rows.

    On a sparse graph the time goes to reorthogonalization, whose memory traffic float32 halves.
    """
    operator = LinearOperator(
        (size, size), lambda vector: (multiply(vector) + SHIFT * vector).astype(np.float32), dtype=np.float32
    )
    start = rng.standard_normal(size, np.float32)
    values, vectors = eigsh(operator, count, which="LA", v0=start, tol=RESIDUAL_TOLERANCE, rng=rng)
    return values - SHIFT, np.ascontiguousarray(vectors.T)
