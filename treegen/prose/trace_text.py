"""What a learner weighed at each split, in words."""

from collections.abc import Sequence

from treegen.ir.trace import Candidate, NodeTrace
from treegen.ir.trees import Ensemble
from treegen.prose import literals
from treegen.prose.outline import tally
from treegen.prose.wording import Wording
from treegen.rendering import render


def trace_text(model: Ensemble, trace: Sequence[NodeTrace], lang: str = "en") -> str:
    wording = Wording(model, lang)
    wording.include(c for node in trace for c in node.conditions)
    wording.include(one.cut for node in trace for one in node.candidates if one.cut)
    say, nodes = wording.say, []
    for number, node in enumerate(trace, 1):
        steps = [wording.about(c.feature, wording.words(c).values) for c in node.conditions]
        way = say.join("conjunction", steps)
        facts = [
            tally(say, model.classes, node.rows, node.counts),
            say(node.criterion, _figure(node.impurity)),
        ]
        title = say("split_title", number, way or say("all_rows"))
        nodes.append((title, say.join("semicolon", facts), _table(wording, node.candidates)))
    return render("prose/trace.txt.jinja", nodes=nodes, nothing=say("no_splits"))


def _table(wording: Wording, candidates: Sequence[Candidate]) -> list[str]:
    """One aligned line per candidate, from the highest gain down."""
    say = wording.say
    rows = [[say(f"column_{key}") for key in ("feature", "cut", "gain", "gain_ratio")] + [""]]
    for one in sorted(candidates, key=lambda one: (-round(one.gain, 10), not one.chosen)):
        cut = wording.words(one.cut).values if one.cut else ""
        mark = say("chosen") if one.chosen else say("tied") if one.tied else ""
        name = wording.names[one.feature]
        rows.append([name, cut, _figure(one.gain), _figure(one.gain_ratio), mark])
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return literals.aligned(list(zip(*columns, strict=True)), len(columns), "   ")


def _figure(number: float | None) -> str:
    return "" if number is None else f"{number:z.4f}"
