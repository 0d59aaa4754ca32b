"""The trees of an ensemble as inline Python: once to add up scores, once to list rule ids.

The lines are laid out here and not in the template, where they took most of the time to emit.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from treegen.codegen.cascade import Step, cascade
from treegen.codegen.script import Script
from treegen.ir.trees import Ensemble, Leaf, Tree

# CPython's compiler nests each `elif` inside the arm before it, and has a limit on depth.
_MOST_NESTED_ARMS = 150


def ensemble_parts(script: Script, scores: list[str]) -> dict[str, object]:
    model = script.model
    rule_blocks, score_blocks = [], []
    for tree, rule_ids in zip(model.trees, model.rule_ids, strict=True):
        sums = list(_sums(tree, scores))
        appends = [f"ids.append({rule_id})" for rule_id in rule_ids.values()]
        # Leaves that add the same amounts can share a branch, so the two layouts differ.
        repeats = len(set(sums)) < len(sums)
        test = cache(script.test) if repeats else script.test
        steps = cascade(tree, dict(zip(tree.leaves, appends, strict=True)), test)
        rule_blocks.append(_block(steps, {}))
        if repeats:
            steps = _merged(cascade(tree, dict(zip(tree.leaves, sums, strict=True)), test))
        score_blocks.append(_block(steps, dict(zip(appends, sums, strict=True))))
    return {
        "rule_blocks": rule_blocks,
        "score_blocks": score_blocks,
        "scores": scores,
        "majority_checks": _majority_checks(model),
        "final_scores": [f"{s} / {model.divisor}" for s in scores] if model.divisor > 1 else scores,
    }


def _sums(tree: Tree, scores: list[str]) -> Iterator[str]:
    """For each leaf, the lines that add it to the scores."""
    names = scores[tree.output :]
    for position in tree.leaves:
        leaf = tree.nodes[position]
        assert isinstance(leaf, Leaf)
        terms = zip(names, leaf.value, strict=False)
        lines = [f"{name} += {x!r}" if x > 0 else f"{name} -= {-x!r}" for name, x in terms if x]
        yield "\n".join(lines) or "pass"


def _block(steps: Sequence[Step], instead: Mapping[str, str]) -> str:
    """One tree inside a function, with each outcome that is in `instead` replaced."""
    flat = len(steps) > _MOST_NESTED_ARMS and _nests_too_deep(steps)
    lines = ["    while True:  # once: so long a chain of `elif` would not compile"] * flat
    for kind, depth, test, outcome in steps:
        indent = "    " * (depth + 1 + flat)
        if test:
            lines.append(f"{indent}{'if' if flat else kind} {test}:")
            indent += "    "
        elif kind == "else" and not flat:
            lines.append(f"{indent}else:")
            indent += "    "
        if outcome:
            body = instead.get(outcome, outcome) + "\nbreak" * flat
            lines.append(indent + body.replace("\n", "\n" + indent))
    return "\n".join(lines)


def _merged(steps: list[Step]) -> list[Step]:
    """Neighbouring arms with one outcome become one arm."""
    merged: list[Step] = []
    for step in steps:
        if step.kind == "elif" and step.outcome and step.outcome == merged[-1].outcome:
            merged[-1] = merged[-1]._replace(test=f"{merged[-1].test} or {step.test}")
        else:
            merged.append(step)
    return merged


def _nests_too_deep(steps: Sequence[Step]) -> bool:
    arms: list[int] = []  # so far, in each open chain
    for step in steps:
        if step.kind == "if":
            arms.append(1)
        elif step.kind == "elif":
            arms[-1] += 1
        elif step.kind == "end":
            if sum(arms) > _MOST_NESTED_ARMS:
                return True
            arms.pop()
    return False


def _majority_checks(model: Ensemble) -> range:
    """The trees of a forest after which one class may already have most of all the votes."""
    count, width = len(model.trees), len(model.base)
    votes = (node.value for tree in model.trees for node in tree.nodes if isinstance(node, Leaf))
    if count < 8 or width < 2 or any(model.base):
        return range(0)
    if any(min(shares) < 0 or sum(shares) > 1 + 1e-12 for shares in votes):
        return range(0)
    return range(count // 2 + 1, count, max(count // 16, 2))
