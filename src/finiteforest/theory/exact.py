"""Forests whose infinite limit, and whose A and C, have closed forms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .. import _checks as check
from .._data import checked

# The closed forms hold a few arrays with one entry per row.
MOST_ROWS = 10**7
# Each of these is some minutes of work: rows summed over all errors, and pairs of points compared.
MOST_TERMS, MOST_PAIRS = 10**9, 10**10
# Two distances within this factor of each other may differ by rounding alone.
NEAR_TIE = 1 + 1e-12


class InfiniteForest(NamedTuple):
    """The prediction μ(x) and one tree's variance v(x), with one entry per query point."""

    mean: NDArray[np.float64]
    variance: NDArray[np.float64]


class ErrorTerms(NamedTuple):
    """A and C, in the order that ``total_error`` and ``trees_needed`` take them."""

    statistical: float | NDArray[np.float64]
    tree_variance: float | NDArray[np.float64]


def neighbor_weights(n: int, subsample_size: int, *, replace: bool = False) -> NDArray[np.float64]:
    """The chance wᵢ that the i-th nearest of n rows is the nearest in a subsample of s.

    Parameters
    ----------
    n : int
        The number of training rows, at most ten million.
    subsample_size : int
        s, the number of rows that a tree draws. At most n unless ``replace``.
    replace : bool, default False
        Whether a tree may draw a row more than once.

    Returns
    -------
    ndarray of shape (n,)
        The weights, nearest row first. They sum to 1.

    Raises
    ------
    ValueError
        If a count is not a whole number of at least 1, or is above its limit.

    Examples
    --------
    >>> import finiteforest as ff
    >>> ff.neighbor_weights(5, 2)
    array([0.4, 0.3, 0.2, 0.1, 0. ])
    >>> ff.neighbor_weights(5, 2, replace=True)
    array([0.36, 0.28, 0.2 , 0.12, 0.04])
    """
    n = check.count("n", n)
    check.require("n", n, n <= MOST_ROWS, f"at most {MOST_ROWS:,}")
    size = check.count("subsample_size", subsample_size)
    check.subsample("subsample_size", size, n, replace)
    return _weights(n, size, replace)


def neighbor_forest(
    X: ArrayLike, y: ArrayLike, X_query: ArrayLike, *, subsample_size: int, replace: bool = False
) -> InfiniteForest:
    """The exact prediction and tree variance of the infinite nearest-neighbour forest.

    Each tree predicts the response of the nearest row in its subsample, by Euclidean distance, and
    picks at random among rows that are equally near in floating point. With one feature whose
    values all differ, this is also the infinite forest of fully grown CART trees, except exactly on
    a threshold.

    The weights fall geometrically, so about the nearest 40 n/s rows decide the result to 12 digits.
    More are used at any point where ties or extreme responses call for them.

    Parameters
    ----------
    X : array_like of shape (n, d) or (n,)
        The training rows. A flat array is one feature.
    y : array_like of shape (n,)
        Their responses.
    X_query : array_like of shape (q, d) or (q,)
        The query points. Two data frames are matched by column name.
    subsample_size : int
        s, the number of rows that a tree draws. At most n unless ``replace``.
    replace : bool, default False
        Whether a tree may draw a row more than once.

    Returns
    -------
    InfiniteForest
        A named pair of arrays of shape (q,): μ(x) as ``mean``, and v(x) as ``variance``.

    Raises
    ------
    ValueError
        If the shapes disagree, a value is not finite, ``subsample_size`` is out of range, or
        more than 10¹⁰ pairs of a row and a query point would have to be compared.

    Examples
    --------
    >>> import finiteforest as ff
    >>> ff.neighbor_forest([0, 1, 3], [6, 3, 9], [0.2, 2.5], subsample_size=2)
    InfiniteForest(mean=array([5., 7.]), variance=array([2., 8.]))
    """
    X, y, X_query = checked(X, y, X_query, numeric=True)
    n = len(y)
    size = check.count("subsample_size", subsample_size)
    check.subsample("subsample_size", size, n, replace)
    weights = _weights(n, size, replace)

    # Squared distances must neither overflow nor vanish, and a power of two rounds nothing.
    _, exponent = np.frexp(max(np.abs(X).max(), np.abs(X_query).max()))
    X, X_query = np.ldexp(X, 500 - exponent), np.ldexp(X_query, 500 - exponent)

    points, which = np.unique(X_query, axis=0, return_inverse=True)
    mean, variance, left_out = np.empty((3, len(points)))
    # beyond[i] is the total weight of all but the i nearest rows.
    beyond = np.append(1, _after(weights))
    pending, k = np.arange(len(points)), int(np.count_nonzero(beyond > 1e-16)) + 1
    while len(pending):
        k = k if 2 * k < n else n
        for some, rows, distance in _nearest(X, points, pending, k):
            shares = _share_ties(weights[:k], distance)
            # Working from the nearest response keeps a large mean out of the sums.
            nearest = y[rows[:, 0]]
            offsets = y[rows] - nearest[:, None]
            shift = np.einsum("...i,...i", shares, offsets)
            mean[some] = nearest + shift
            variance[some] = np.einsum("...i,...i", shares, (offsets - shift[:, None]) ** 2)
            # Rows as far as the k-th may tie with rows left out, so they count as left out.
            left_out[some] = beyond[np.argmax(distance >= distance[:, -1:] / NEAR_TIE, axis=1)]
        # Leaving out a weight w moves the variance by at most w (max y − min y)². Where that is
        # more than 1e-12 of it, look further. Without a least w, v(x) = 0 would take every row.
        matters = np.sqrt(left_out) * np.ptp(y) > 1e-6 * np.sqrt(variance)
        pending, k = np.flatnonzero(matters & (left_out > 1e-100) & (k < n)), 4 * k
    return InfiniteForest(mean[which.ravel()], variance[which.ravel()])


def neighbor_error(
    n: ArrayLike,
    subsample_size: ArrayLike,
    *,
    noise_sd: ArrayLike = 1.0,
    slope: ArrayLike = 0.0,
    replace: bool = False,
) -> ErrorTerms:
    """The exact A and C of the nearest-neighbour forest.

    The regression function is a straight line, and X is uniform on [0, 1]. At ``slope=0`` the
    result holds for any continuous distribution of X, in any dimension.

    Parameters
    ----------
    n : array_like
        The number of training rows, at most ten million.
    subsample_size : array_like
        s, the number of rows that a tree draws. At most n unless ``replace``.
    noise_sd : array_like, default 1
        σ, the standard deviation of the noise.
    slope : array_like, default 0
        The slope of the line.
    replace : bool, default False
        Whether a tree may draw a row more than once.

    Returns
    -------
    ErrorTerms
        A named pair of floats or arrays: A as ``statistical``, and C as ``tree_variance``.

    Raises
    ------
    ValueError
        If an argument is out of range, the shapes do not broadcast, or n sums to more than 10⁹
        over all entries of the result, each counted as at least 1,000.

    Examples
    --------
    >>> import finiteforest as ff
    >>> ff.neighbor_error(100, 10, noise_sd=2)
    ErrorTerms(statistical=0.220475..., tree_variance=3.779524...)
    >>> ff.neighbor_error(100, [2, 8, 50], slope=8).statistical.round(3)
    array([1.729, 0.122, 0.337])
    """
    n, size, noise_sd, slope = check.arguments(
        n=n, subsample_size=subsample_size, noise_sd=noise_sd, slope=slope
    )
    check.require("n", n, n <= MOST_ROWS, f"at most {MOST_ROWS:,}")
    terms = np.maximum(n, 1000).sum()
    check.require("n", terms, terms <= MOST_TERMS, f"at most {MOST_TERMS:,} over all entries")
    check.subsample("subsample_size", size, n, replace)
    statistical, tree_variance = np.empty(n.shape), np.empty(n.shape)
    for index in np.ndindex(n.shape):
        rows = int(n[index])
        w = _weights(rows, int(size[index]), replace)
        i = np.arange(1.0, rows + 1)
        # With Dᵢ the signed offset of the i-th nearest row: E Dᵢ², and Σ wᵢ wⱼ E DᵢDⱼ over i ≠ j.
        moment = i * (i + 1) / (12.0 * (rows + 1) * (rows + 2) * (rows + 3))
        own = moment * (3 * rows + 4 * i + 17)
        cross = 2 * np.sum(w * moment * (9 * _after(w * i) + (14 - 2 * i) * _after(w)))
        one_row = noise_sd[index] ** 2 + slope[index] ** 2 * own
        statistical[index] = np.sum(w * w * one_row) + slope[index] ** 2 * cross
        tree_variance[index] = np.sum(w * (1 - w) * one_row) - slope[index] ** 2 * cross
    return ErrorTerms(check.plain(statistical), check.plain(tree_variance))


def shifted_grid_error(slope: ArrayLike, curvature: ArrayLike, n_cells: ArrayLike) -> ErrorTerms:
    """A and C at one point x, for trees that average m over a randomly shifted cell of width 1/k.

    There is no noise, and x is at least a cell away from the edges. The result is exact if m is a
    parabola, and otherwise gives the leading terms.

    Parameters
    ----------
    slope : array_like
        m′(x).
    curvature : array_like
        m″(x).
    n_cells : array_like
        k, a whole number of at least 1.

    Returns
    -------
    ErrorTerms
        A named pair of floats or arrays: A as ``statistical``, and C as ``tree_variance``.

    Raises
    ------
    ValueError
        If an argument is out of range, or the shapes do not broadcast to at most 10⁸ entries.

    Examples
    --------
    >>> import finiteforest as ff
    >>> ff.shifted_grid_error(6, 0, 10)
    ErrorTerms(statistical=0.0, tree_variance=0.03)
    """
    slope, curvature, n_cells = check.arguments(slope=slope, curvature=curvature, n_cells=n_cells)
    rise, bend = slope / n_cells, curvature / n_cells / n_cells
    return ErrorTerms(check.plain(bend**2 / 144), check.plain(rise**2 / 12 + bend**2 / 720))


def _weights(n: int, size: int, replace: bool) -> check.Floats:
    remaining = np.arange(n, 0, -1.0)
    if replace:
        # P(no nearer row is drawn) × P(this one then is): a difference of powers would cancel.
        with np.errstate(divide="ignore"):
            none_nearer = np.exp(size * np.log1p((remaining - n) / n))
            return none_nearer * -np.expm1(size * np.log1p(-1 / remaining))
    # Each weight from the one before: the binomial coefficients themselves overflow.
    ratios = np.maximum(remaining[1:] - size + 1, 0) / remaining[1:]
    return np.cumprod(np.concatenate([[size / n], ratios]))


def _nearest(
    X: check.Floats, points: check.Floats, wanted: NDArray[np.intp], k: int
) -> Iterator[tuple[Any, ...]]:
    """Yield some of ``wanted``, those points' k nearest rows in order, and their distances."""
    n, d = X.shape
    # A k-d tree is worth building if it serves many points and can rule out most rows for each.
    tree = (
        KDTree(X, 32, balanced_tree=False) if len(wanted) > 50 and n > 16 * k and d <= 12 else None
    )
    compared = k if tree else n
    if len(wanted) * compared > MOST_PAIRS:
        raise ValueError(
            f"X_query must have at most {MOST_PAIRS // compared:,} points when each is compared "
            f"with {compared:,} rows, got {len(wanted):,}. Pass fewer, or raise subsample_size."
        )
    step = max(1, 2**15 // compared)
    for first in range(0, len(wanted), step):
        some = wanted[first : first + step]
        if tree:
            distance, rows = tree.query(points[some], k)
            if np.all(distance[:, 1:] > distance[:, :-1] * NEAR_TIE):
                yield some, rows, distance
                continue
        elif k < n:
            rows = np.argpartition(cdist(points[some], X, "sqeuclidean"), k - 1)[:, :k]
        else:
            rows = np.arange(n)[None]
        # SciPy's rounding must not decide what ties, so sum as ``NearestNeighbor`` does.
        distance = sum((X[rows, f] - points[some, f, None]) ** 2 for f in range(d))
        order = np.argsort(distance)
        yield some, np.take_along_axis(rows, order, 1), np.take_along_axis(distance, order, 1)


def _share_ties(weights: check.Floats, distance: check.Floats) -> check.Floats:
    """Give the rows in each run of equal sorted distances the mean of their weights."""
    if np.all(distance[:, 1:] > distance[:, :-1]):
        return weights
    starts = np.flatnonzero(np.diff(distance, axis=1, prepend=-1))
    lengths = np.diff(starts, append=distance.size)
    totals = np.add.reduceat(np.tile(weights, len(distance)), starts)
    return np.repeat(totals / lengths, lengths).reshape(distance.shape)


def _after(values: check.Floats) -> check.Floats:
    """For each entry, the sum of those that follow it."""
    return np.append(np.cumsum(values[:0:-1])[::-1], 0)
