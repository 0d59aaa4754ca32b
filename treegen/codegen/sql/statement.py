"""A model's steps as one statement, in the shape that its options and its dialect call for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from treegen.codegen.sql import literals
from treegen.codegen.sql.arithmetic import MOST_TERMS
from treegen.codegen.sql.cases import Lines
from treegen.codegen.sql.dialect import UNLIMITED
from treegen.codegen.sql.dialects import DIALECTS
from treegen.codegen.sql.layout import Step, in_steps, operand_count, without_steps
from treegen.codegen.sql.options import ALL_COLUMNS, Options, query_columns
from treegen.codegen.sql.readings import readings
from treegen.ir.errors import TreegenError
from treegen.ir.formulas import formulas_of
from treegen.ir.trees import Ensemble
from treegen.rendering import render

SOURCE = "\0"  # marks the table's place: no name or literal has it
# The names of steps, and of the columns that they add: in any query, and in an ensemble's.
_OWN_NAMES = r"inputs_?|(input|keep)_\d+"
_ENSEMBLE_NAMES = r"(filled|trees?|scores?|stage|subtotal)(_\d+)*_?|\w+_(low|high)"
_PLAIN_OUTPUT = re.compile(r"prediction|rule_id(_\d+)?")  # these need no quotes
_READING_DEPTH = 3  # the levels of CASE that a reading, or a subquery on each row, uses up


class Statement:
    """Chooses among the shapes in templates/sql, and names the columns."""

    def __init__(self, model: Ensemble, options: Options) -> None:
        self._model = model
        self._options = options
        self.columns = query_columns(model, options)
        # Neither can pass through a chain of steps, whose own columns would come out with them.
        self._one_select = options.expression or ALL_COLUMNS in options.keep
        dialect = DIALECTS[options.dialect]
        if self._one_select:
            dialect = replace(dialect, nesting=dialect.nesting - _READING_DEPTH)
        if options.expression and options.dialect == "sqlite":
            dialect = replace(dialect, quotes="``")  # never read as a string, so safe without "t."
        if model.trees[1:] and (double := dialect.ready_double):
            dialect = replace(dialect, double=double, scientific=double, short_decimals=False)
        self._dialect = dialect
        lateral = dialect.per_row == "lateral" and options.keep
        qualify = (dialect.qualify or lateral or self._one_select) and not options.expression
        self._prefix = "t." if qualify else ""
        quoted = {n: self._prefix + self._quoted(name) for n, name in self.columns.inputs.items()}
        self._readings = readings(model, dialect, quoted)
        self._taken = {name.lower() for name in self.columns.outputs}
        self._own_names = _OWN_NAMES
        if model.trees[1:]:
            formulas = formulas_of(model.output, len(model.base))
            self._taken |= {*formulas.decision.assignments, *formulas.probabilities.assignments}
            self._own_names += f"|{_ENSEMBLE_NAMES}"
        self.step_names = {
            position: self._step_name(name, f"input_{position + 1}")
            for position, name in self.columns.inputs.items()
        }

    def text(self) -> str:
        options, per_row = self._options, self._dialect.per_row
        # A scalar subquery gives one output, so each tree's rule id would repeat all the steps.
        scalar = per_row == "scalar" and len(self.columns.rule_ids) <= 1
        lateral = per_row == "lateral" and not options.expression
        if self._one_select and not (scalar or lateral):
            return self._one_plain_select()
        names = {position: self._in_step(name) for position, name in self.step_names.items()}
        layout = in_steps(
            self._model, self._dialect, self.columns, options.style, self._readings, names
        )
        for step in layout.steps:
            if step.name == options.table.lower():  # it would hide the table
                step.name += "_"
        steps = [*layout.steps, self._last_step(layout.outputs)]
        # From a lateral subquery, a filter on a kept column reaches the table past any fence.
        keyed = lateral and options.keep and any(step.reused for step in steps)
        if layout.steps and (self._one_select or keyed):
            return self._render(per_row, steps, kept=self._kept())
        return self._chain(steps)

    def _chain(self, steps: list[Step]) -> str:
        first, last = steps[0], steps[-1]
        if first is last:
            last.carried = self._kept()
            return self._render("expression" if self._options.expression else "chain", steps)
        entering, passing, leaving = [], [], []
        for number, (name, final) in enumerate(self.columns.kept.items(), 1):
            quoted = self._quoted(name, "keep")
            own = self._in_step(self._step_name(name, f"keep_{number}"))
            entering.append(self._prefix + _renamed(quoted, own))
            passing.append(own)
            leaving.append(_renamed(own, self._quoted(final, "keep")))
        for step in steps:
            kept = entering if step is first else leaving if step is last else passing
            step.carried = [*kept, *step.carried]
        # An output or a kept column may have the name of a variable that the last step reads.
        names = [*self.columns.outputs, *self.columns.kept.values()]
        variables = {*steps[-2].columns, *steps[-2].carried}
        hides = any(name in variables for name in names)
        return self._render("chain", steps, ending=self._dialect.prefer_columns if hides else "")

    def _one_plain_select(self) -> str:
        model, options = self._model, self._options
        if len(model.trees) > MOST_TERMS:
            fix = (
                "leave out `expression=True`"
                if options.expression
                else "name the columns to `keep=`"
            )
            raise TreegenError(
                f"one SELECT holds {MOST_TERMS} trees, not {len(model.trees):,}; {fix}"
            )
        dialect = self._dialect
        outputs = without_steps(model, dialect, self.columns, options.style, self._readings).outputs
        if dialect.tests < UNLIMITED:
            arms = max("\n".join(output).count("  WHEN ") for output in outputs)
            dialect.check_limit(arms, dialect.tests, "tests in one expression")
        return self._chain([self._last_step(outputs)])

    def _last_step(self, outputs: list[Lines]) -> Step:
        names = (
            name if _PLAIN_OUTPUT.fullmatch(name) else self._quoted(name, "alias")
            for name in self.columns.outputs
        )
        return Step("", dict(zip(names, outputs, strict=True)))

    def _kept(self) -> list[str]:
        """The kept columns, for a SELECT that reads the table itself."""
        if ALL_COLUMNS in self.columns.kept:
            return [self._prefix + ALL_COLUMNS]
        return [
            self._prefix + _renamed(self._quoted(name, "keep"), self._quoted(final, "keep"))
            for name, final in self.columns.kept.items()
        ]

    def _step_name(self, name: str, substitute: str) -> str:
        """A column passes through the steps under its own name, unless they need that name."""
        key = name.upper().lower()
        is_trimmed = self._dialect.trims_aliases and name[:1] <= " "
        if key in self._taken or re.fullmatch(self._own_names, key) or is_trimmed:
            return substitute
        self._taken.add(key)
        return name

    def _in_step(self, name: str) -> str:
        return name if re.fullmatch(_OWN_NAMES, name) else self._quoted(name)

    def _quoted(self, name: str, option: str = "rename") -> str:
        verb = "use" if option == "rename" else "change"
        return literals.identifier(self._dialect, name, f"{verb} `{option}=`")

    def _render(
        self, shape: str, steps: list[Step], kept: Sequence[str] = (), ending: str = ""
    ) -> str:
        dialect, options = self._dialect, self._options
        widths = [len(step.carried) + len(step.columns) for step in steps]
        dialect.check_limit(max(widths), dialect.columns, "columns")
        if options.view:
            dialect.check_limit(widths[-1] + len(kept), dialect.view_columns, "columns in a view")
        for step in steps if dialect.operands < UNLIMITED else ():
            lines = chain(step.carried, step.columns, *step.columns.values())
            dialect.check_limit(operand_count(lines), dialect.operands, "operands in one SELECT")
        keyed = shape == "chain" and options.keep and dialect.keyed_fence
        fences = [
            dialect.keyed_fence.format(", ".join(["NULL"] * width)) if keyed else dialect.fence
            for width in widths
        ]
        if shape == "chain" and len(steps) <= dialect.subqueries:
            shape = "nested"
        return render(
            f"sql/{shape}.sql.jinja",
            dialect=dialect,
            steps=steps,
            fences=fences,
            kept=kept,
            expression=options.expression,
            source=f"{SOURCE} t" if self._prefix else SOURCE,
            view=options.view and literals.qualified(dialect, options.view, "view"),
            ending=ending,
        )


def _renamed(column: str, name: str) -> str:
    return column if column == name else f"{column} AS {name}"
