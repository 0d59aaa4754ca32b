"""The exact text of every target for a few small models, so that a change shows in the diff.

`pytest tests/snapshots --refresh-snapshots` writes them again. Other tests check that the text
is right; these only show what changed. The models come from examples/ or from synthetic rows.
"""

from pathlib import Path

import pytest

import treegen
from tests.samples import SAMPLES
from treegen.codegen.sql.dialects import DIALECTS
from treegen.targets import TARGETS

HERE = Path(__file__).parent
MODELS = {
    **{path.stem: treegen.load(path) for path in sorted((HERE / "models").glob("*.json"))},
    **{name: treegen.Model(SAMPLES[name]) for name in ("list", "calibrated")},
}
VARIANTS = {
    **{target: (target, {}) for target in TARGETS if target != "sql"},
    **{f"sql-{name}": ("sql", {"dialect": name}) for name in DIALECTS},
    "sql-all-columns": ("sql", {"dialect": "postgres", "keep": ["id"], "rule_id": True}),
    "text-zh": ("text", {"lang": "zh"}),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_output_is_unchanged(variant, name, request):
    target, options = VARIANTS[variant]
    try:
        text = treegen.emit(MODELS[name], target, **options)
    except treegen.TreegenError as error:
        text = f"Refused: {error}\n"
    snapshot = HERE / variant / f"{name}.txt"
    if request.config.getoption("refresh_snapshots"):
        snapshot.parent.mkdir(exist_ok=True)
        snapshot.write_bytes(text.encode())
    assert text == snapshot.read_bytes().decode()
