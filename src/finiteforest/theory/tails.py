"""The chance that a finite forest misses the infinite one by a tolerance or more."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, betaincc

from .. import _checks as check


def chebyshev_bound(
    variance: ArrayLike, n_trees: ArrayLike, tolerance: ArrayLike, *, n_queries: ArrayLike = 1
) -> float | NDArray[np.float64]:
    """Chebyshev's bound q v/(B ε²) on the chance of a gap of ε or more at any of q points.

    Parameters
    ----------
    variance : array_like
        v(x), or an upper bound on it that holds at all q points. An estimate will not do.
    n_trees : array_like
        The number of trees B, a whole number of at least 1.
    tolerance : array_like
        The gap ε, greater than 0, in the units of the predictions.
    n_queries : array_like, default 1
        The number of query points q, a whole number of at least 1.

    Returns
    -------
    float or ndarray
        The bound. It is not clipped: a value above 1 says that the bound is of no use there.

    Raises
    ------
    ValueError
        If an argument is out of range, or the shapes do not broadcast to at most 10⁸ entries.

    Examples
    --------
    >>> import finiteforest as ff
    >>> ff.chebyshev_bound(25, 100, 1)
    0.25
    >>> ff.chebyshev_bound(25, 100, 1, n_queries=10)
    2.5
    """
    variance, n_trees, tolerance, n_queries = check.arguments(
        variance=variance, n_trees=n_trees, tolerance=tolerance, n_queries=n_queries
    )
    return check.plain(n_queries * variance / n_trees / tolerance / tolerance)


def bernoulli_tail(
    p: ArrayLike, n_trees: ArrayLike, tolerance: ArrayLike
) -> float | NDArray[np.float64]:
    """Exact chance of a gap of ε or more when each tree predicts 1 with chance p, and else 0.

    A gap that equals ε in decimal arithmetic counts.

    Parameters
    ----------
    p : array_like
        The chance that one tree predicts 1, from 0 to 1.
    n_trees : array_like
        The number of trees B, a whole number of at least 1.
    tolerance : array_like
        The gap ε, greater than 0, in the units of the predictions.

    Returns
    -------
    float or ndarray
        The chance. It is not monotone in B.

    Raises
    ------
    ValueError
        If an argument is out of range, or the shapes do not broadcast to at most 10⁸ entries.

    Examples
    --------
    >>> import finiteforest as ff
    >>> ff.bernoulli_tail(0.3, [10, 25, 26], 0.2).round(5)
    array([0.29958, 0.02643, 0.03225])
    """
    p, n_trees, tolerance = check.arguments(p=p, n_trees=n_trees, tolerance=tolerance)
    # In numbers of trees, the tail is |Z − Bp| ≥ Bε. Bε is reduced by the inputs' rounding, since
    # 0.3 − 0.2 falls just short of 0.1, but stays positive so that Z = Bp is never in the tail.
    center, distance = n_trees * p, n_trees * np.minimum(tolerance, 2)
    rounding = 2 * np.finfo(float).eps * (center + distance)
    distance = np.maximum(distance - rounding, rounding)
    below, above = np.floor(center - distance), np.ceil(center + distance)
    tail = at_least(above, n_trees, p) + at_most(below, n_trees, p)
    return check.plain(np.minimum(tail, 1))


def at_least(k: Any, n: Any, p: Any) -> check.Floats:
    """P(Z ≥ k) for Z binomial with n trials, and any whole k."""
    inside = np.clip(k, 1, n)
    return np.where(k < 1, 1.0, np.where(k > n, 0.0, betainc(inside, n - inside + 1, p)))


def at_most(k: Any, n: Any, p: Any) -> check.Floats:
    """P(Z ≤ k) for the same Z."""
    tail = at_least(n - k, n, 1 - p)
    # 1 − p loses the digits of a small p. betaincc keeps them, but is too slow to use throughout.
    return betaincc(k + 1, n - k, p, out=tail, where=(p < 1e-3) & (k >= 0) & (k < n))
