"""Unbiased estimates of A and C, from forests on pairs of training sets whose truth is known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _checks as check
from .._checks import Floats
from ..display.tables import Table, Tabular, plus_minus

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Decomposition(Tabular):
    """What ``decompose`` measured. Every array has one entry for each subsample size.

    The estimates are unbiased, so one whose true value is near 0 can come out negative.

    Attributes
    ----------
    n, n_trees : int
        The rows in each training set, and the trees grown on it at each size.
    subsample_sizes : ndarray
        The sizes s, in the order given.
    statistical, tree_variance : ndarray
        A, the error of the infinite forest, and C, the variance of one tree given the data.
    squared_bias, sampling_variance : ndarray
        The two parts of A: the infinite forest's bias and its variance, over training sets.
    statistical_se : ndarray
        The standard error of A, which counts the randomness of the training sets, trees and query
        points. The other three estimates have an ``_se`` too.
    pair_statistical, pair_tree_variance : ndarray
        The independent estimates of A and of C, one row for each pair of training sets. Subtract
        two columns to compare two sizes.
    """

    n: int
    subsample_sizes: NDArray[np.int64]
    n_trees: int
    statistical: Floats
    statistical_se: Floats
    tree_variance: Floats
    tree_variance_se: Floats
    squared_bias: Floats
    squared_bias_se: Floats
    sampling_variance: Floats
    sampling_variance_se: Floats
    pair_statistical: Floats
    pair_tree_variance: Floats

    @property
    def n_repeats(self) -> int:
        """The number of training sets drawn."""
        return 2 * len(self.pair_statistical)

    def total(self, n_trees: ArrayLike) -> Floats:
        """The error A + C/B of a forest of any B trees, at each size.

        ``n_trees`` broadcasts against the sizes: give one count, one for each size, or a column
        such as ``[[10], [100]]`` for a row of errors at each count.
        """
        return self.statistical + self.tree_variance / self._counts(n_trees)

    def total_se(self, n_trees: ArrayLike) -> Floats:
        """The standard error of ``total``, allowing for the correlation between A and C."""
        counts = self._counts(n_trees)[..., np.newaxis, :]
        return _mean_and_se(self.pair_statistical + self.pair_tree_variance / counts)[1]

    def plot(self, ax: Axes | None = None, *, n_trees: int | None = None) -> Axes:
        """Draw A, C/B and their sum against s. B is ``n_trees``, by default the number grown."""
        from ..display import plots

        size = self.n_trees if n_trees is None else check.count("n_trees", n_trees)
        terms = [
            (self.total(size), self.total_se(size)),
            (self.statistical, self.statistical_se),
            (self.tree_variance / size, self.tree_variance_se / size),
        ]
        return plots.decomposition(ax, self.subsample_sizes, terms, size)

    def _counts(self, n_trees: ArrayLike) -> NDArray[np.int64]:
        return check.arguments(n_trees=n_trees, subsample_sizes=self.subsample_sizes)[0]

    def _table(self) -> Table:
        columns = {
            "s": self.subsample_sizes,
            "A": map(plus_minus, self.statistical, self.statistical_se),
            "C": map(plus_minus, self.tree_variance, self.tree_variance_se),
            "squared bias": map(plus_minus, self.squared_bias, self.squared_bias_se),
            "variance": map(plus_minus, self.sampling_variance, self.sampling_variance_se),
        }
        return Table(
            f"Error A + C/B, from {self.n_repeats:,} training sets of {self.n:,} rows",
            list(columns),
            list(zip(*columns.values(), strict=True)),
            "A = squared bias + variance. Each ± is one standard error.",
        )


def pair_estimates(errors: Floats, variances: Floats, n_trees: int) -> Floats:
    """A, C and the squared bias, a row each, from arrays of shape (2, sizes, query points)."""
    tree_variance = (variances[0] + variances[1]) / 2
    statistical = (errors[0] ** 2 + errors[1] ** 2) / 2 - tree_variance / n_trees
    # The two errors are independent given the query point, and each has the bias as its mean.
    squared_bias = errors[0] * errors[1]
    return np.mean([statistical, tree_variance, squared_bias], axis=-1)


def decomposition(
    pairs: list[Floats], n: int, sizes: NDArray[np.int64], n_trees: int
) -> Decomposition:
    statistical, tree_variance, squared_bias = np.stack(pairs, axis=1)
    return Decomposition(
        n,
        sizes,
        n_trees,
        *_mean_and_se(statistical),
        *_mean_and_se(tree_variance),
        *_mean_and_se(squared_bias),
        *_mean_and_se(statistical - squared_bias),
        statistical,
        tree_variance,
    )


def _mean_and_se(values: Floats) -> tuple[Floats, Floats]:
    """Average over the pairs, which run along the last axis but one."""
    return values.mean(axis=-2), values.std(axis=-2, ddof=1) / np.sqrt(values.shape[-2])
