"""Sphinx extension for what the site and the printed book share."""

import hashlib
import re
from dataclasses import dataclass, field
from html import unescape
from itertools import takewhile

from docutils import nodes
from sphinx.util import logging
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from finiteforest.display.tables import Tabular

PROMPTS = {"exercise", "quick-check"}
FOLLOWERS = {"tag_question", "hint", "solution", "tag_solution"}


def round_brackets():
    return BracketStyle(left="(", right=")")


@dataclass
class RoundBrackets(AuthorYearReferenceStyle):
    bracket_textual: BracketStyle = field(default_factory=round_brackets)
    bracket_parenthetical: BracketStyle = field(default_factory=round_brackets)


def has(classes, node):
    return isinstance(node, nodes.Element) and not classes.isdisjoint(node["classes"])


def questions(doctree):
    """Each prompt in a list with the answer box, hint and solution that follow it."""
    for prompt in doctree.findall(lambda node: has(PROMPTS, node)):
        later = prompt.parent[prompt.parent.index(prompt) + 1 :]
        yield [prompt, *takewhile(lambda node: has(FOLLOWERS, node), later)]


def name_quick_checks(app, doctree):
    """Give each an id from its wording, under which a browser keeps the reader's answer."""
    for prompt in doctree.findall(lambda node: has({"quick-check"}, node)):
        digest = hashlib.sha256(" ".join(prompt.astext().split()).encode()).hexdigest()
        prompt["ids"] = prompt["ids"] or [f"quick-check-{digest[:8]}"]


def mark_proofs(app, doctree):
    for proof in doctree.findall(lambda node: node.tagname == "proof_node"):
        # Every proof comes with the same id.
        proof[0]["ids"] = []
        proof[0]["classes"].append("ff-proof")
        start = proof.next_node(nodes.Text)
        if start.startswith("Proof."):
            rest = nodes.Text(start.removeprefix("Proof."))
            start.parent.replace(start, [nodes.emphasis("", "Proof."), rest])


def bind_numbers(app, doctree, docname):
    """Keep the two halves of a link such as "Theorem 1.1" on one line."""
    for link in doctree.findall(nodes.reference):
        if re.fullmatch(r"\w+ [\d.]+", link.astext()):
            words = link.next_node(nodes.Text)
            words.parent.replace(words, nodes.Text(words.replace(" ", "\N{NO-BREAK SPACE}")))


def report_explorers(app, doctree):
    """Warn of whatever an explorer has found to be cut off by its axes."""
    for output in doctree.findall(nodes.raw):
        for fault in re.findall(r"<!--fault (.*?)-->", output.astext()):
            advice = "Widen the limits, or declare it with runs_off."
            logging.getLogger(__name__).warning(
                f"{unescape(fault)} {advice}", location=output.parent, type="forest", subtype="axes"
            )


def report_missing_result(app, env, reference, text):
    """Give the file and line, which sphinx-proof's own warning lacks."""
    if reference["refdomain"] == "prf":
        logging.getLogger(__name__).warning(
            f"No result has the label {reference['reftarget']!r}.", location=reference
        )


def allow_spans(app, config):
    config.myst_enable_extensions = [*config.myst_enable_extensions, "attrs_inline"]


def choose_prose(app, doctree, docname):
    """Keep ``[words]{.screen}`` out of the printed book, and ``[words]{.print}`` in it alone."""
    unwanted = {"screen" if app.builder.format == "latex" else "print"}
    for span in [span for span in doctree.findall(nodes.inline) if has(unwanted, span)]:
        block = span.parent
        block.remove(span)
        if isinstance(block, nodes.paragraph) and not block.astext().strip():
            block.parent.remove(block)


def keep_colons(app, what, name, member, options, lines):
    # Napoleon takes whatever comes before a colon in a property's first line for its type.
    if what == "property" and lines:
        lines[:0] = ["..", ""]


def hide_constructors(app, what, name, member, options, signature, returns):
    """A result comes from a function, so its own arguments are of no use to a reader."""
    return ("", None) if what == "class" and issubclass(member, Tabular) else None


def setup(app):
    app.setup_extension("forest_search")
    register_plugin("sphinxcontrib.bibtex.style.referencing", "author_year_round", RoundBrackets)
    # Before MyST reads its settings, and before other extensions move the text about.
    app.connect("config-inited", allow_spans, priority=400)
    app.connect("doctree-resolved", choose_prose, priority=400)
    app.connect("doctree-read", name_quick_checks)
    app.connect("doctree-read", mark_proofs)
    app.connect("doctree-read", report_explorers)
    app.connect("missing-reference", report_missing_result)
    logging.getLogger("sphinx_proof.domain").logger.addFilter(
        lambda record: not str(record.msg).endswith("not found.")
    )
    app.connect("doctree-resolved", bind_numbers)
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("autodoc-process-signature", hide_constructors)
    return {"parallel_read_safe": True}
