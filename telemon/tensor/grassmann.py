"""Movement on the Grassmann manifold, whose points are subspaces held as orthonormal columns."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def project(basis: Matrix, direction: Matrix) -> Matrix:
    """Return (I - X Xᵀ) D: the part of a direction that changes the span of the basis."""
    return direction - basis @ (basis.T @ direction)


def geodesic(basis: Matrix, direction: Matrix) -> Matrix:
    """Return the basis after one unit of time along a projected direction.

    With the thin SVD D = U Θ Vᵀ, that is (X V cos Θ + U sin Θ) Vᵀ (Edelman, Arias and Smith, 1998).
    """
    left, angles, right = np.linalg.svd(direction, full_matrices=False)
    moved: Matrix = (basis @ right.T * np.cos(angles) + left * np.sin(angles)) @ right
    return moved
