"""End each endless sequence at the furthest term that a lemma uses, of it or of any other."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from verify.formulas.building import compared, shifted
from verify.formulas.syntax.indices import extreme
from verify.formulas.tree import ONE, REDUCTIONS, Node, rewritten, substituted, unused_name
from verify.lemmas.lemma import Lemma, Variable
from verify.lemmas.text.scope import ENDLESS


def with_lengths(lemma: Lemma) -> Lemma:
    """Return the lemma with finite sequences. If the claims use all the terms there are, their number is any."""
    endless = {each.name: each for each in lemma.variables if each.shape and is_endless(each.shape[0])}
    if not endless:
        return lemma
    lemma = replace(lemma, hypotheses=tuple(rewritten(each, _at_stated_limit) for each in lemma.hypotheses))
    ends = [
        end
        for tree in (*lemma.claimed, *lemma.hypotheses)
        for end in _positions(tree, endless.keys(), {})
        if not is_endless(end)
    ]
    if not ends:
        count = Variable(unused_name("n", {each.name for each in lemma.variables}), is_whole=True)
        lemma = replace(
            lemma,
            variables=(*lemma.variables, count),
            hypotheses=(*lemma.hypotheses, compared(count.node, ">=", ONE)),
        )
        ends = [count.node]
    sizes = {ENDLESS + name: shifted(extreme("max", ends), 1 - each.first) for name, each in endless.items()}
    return replace(
        lemma,
        variables=tuple(
            replace(each, shape=tuple(substituted(size, sizes) for size in each.shape))
            for each in lemma.variables
        ),
        hypotheses=tuple(substituted(each, sizes) for each in lemma.hypotheses),
        steps=tuple(
            each._replace(left=substituted(each.left, sizes), right=substituted(each.right, sizes))
            for each in lemma.steps
        ),
        is_cut_short=any(map(_links_terms, lemma.hypotheses)),
    )


def is_endless(size: Node) -> bool:
    return any(name.startswith(ENDLESS) for name in size.symbols)


def _at_stated_limit(node: Node) -> Node | None:
    """Return the limit that a hypothesis states for its index, in place of the lesser of that and an endless length."""
    stated = [each for each in node.args if not is_endless(each)]
    return (
        extreme("min", stated)
        if node.op == "min" and not node.has("entry") and 0 < len(stated) < len(node.args)
        else None
    )


def _positions(node: Node, names: Set[str], lasts: Mapping[str, Node]) -> Iterator[Node]:
    """Yield the position of each entry of these sequences, with every index at its last value."""
    if node.op == "entry" and node.args[0].op == "symbol" and node.args[0].value in names:
        yield substituted(node.args[1], lasts)
    for i, each in enumerate(node.args):
        inner = dict(lasts)
        if bound := node.bound_in(i):
            inner[bound[-1]] = substituted(node.args[3 if node.op in REDUCTIONS else 1], lasts)
        yield from _positions(each, names, inner)


def _links_terms(hypothesis: Node) -> bool:
    """Return whether it is made for all terms without end, and has one sequence at two positions."""
    entries = {each.args for each in hypothesis.walk() if each.op == "entry" and each.args[0].op == "symbol"}
    return is_endless(hypothesis) and len({array for array, _ in entries}) < len(entries)
