"""One short table for a result, as text in a terminal and as HTML in a notebook."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real

# These classes keep MathJax from reading a dollar sign in plain text as mathematics.
PLAIN = "tex2jax_ignore mathjax_ignore"
LINE_WIDTH = 80


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""

    def __repr__(self) -> str:
        lines = [list(self.header), *([cell(value) for value in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
        sentences = re.split(r"(?<=\.) (?=[A-Z0-9])", self.note)
        note = [textwrap.fill(each, LINE_WIDTH, break_on_hyphens=False) for each in sentences]
        return "\n".join(filter(None, [self.title, *body, *note]))

    def _repr_html_(self) -> str:
        head = "".join(f'<th scope="col">{escape(name)}</th>' for name in self.header)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(cell(value))}</td>" for value in row) + "</tr>"
            for row in self.rows
        )
        note = f"<p>{escape(self.note)}</p>" if self.note else ""
        return (
            f'<div class="ff-table {PLAIN}">'
            f"<table><caption>{escape(self.title)}</caption>"
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{note}</div>"
        )


class Tabular:
    """Base of the results, which are dataclasses with ``repr=False`` that define ``_table``."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def cell(value: object) -> str:
    """Four significant digits, without an exponent for numbers of everyday size."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return f"{int(value):,}"
    if isinstance(value, Real):
        number = float(value)
        return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"
    return str(value)


def two_digits(value: float) -> str:
    """For a standard deviation or a tolerance, whose later digits would be noise."""
    return cell(float(f"{value:.2g}"))


def round_up(count: float) -> int:
    """A number of trees to suggest: rounded up to two digits."""
    whole = math.ceil(count)
    step = 10 ** max(len(str(whole)) - 2, 0)
    return -(-whole // step) * step


def plus_minus(estimate: float, se: float) -> str:
    """Round both to the standard error's second digit, since later digits are noise."""
    if not 1e-7 < se < 1e12:
        return f"{estimate:.4g} ± {se:.2g}"
    places = 1 - math.floor(math.log10(se))
    return " ± ".join(f"{round(x, places):z,.{max(places, 0)}f}" for x in (estimate, se))
