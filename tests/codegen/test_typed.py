"""Java, Go, Rust and C#: what is not covered by the round trip of arbitrary models."""

import re
import subprocess
from dataclasses import replace

import pytest

import treegen
from tests.codegen.models import TYPED, chain, engine, model_of, random_model, stump
from tests.codegen.test_round_trip import check
from tests.conftest import EXAMPLES, need_program
from tests.samples import END_OF_2023, FEATURES, SAMPLES
from treegen.checking.runners.toolchains import TOOLCHAINS, call
from treegen.ir.features import Feature
from treegen.ir.output import Curve, Interpolate, Link, OutputStage
from treegen.ir.trees import Leaf

each_language = pytest.mark.parametrize("name", TYPED)
CITIES = Feature("Città", "category", tuple(f"city {n}" for n in range(30)))
MIXED = [Feature("type", whole=True), Feature("zone", "category", (1, 2, 3)), CITIES, FEATURES[4]]
FOREST = random_model(0, MIXED, 3, 12, [0.318, 3.14159, 15.99999952316284])
SOFTMAX = replace(
    SAMPLES["three-class-threshold"],
    classes=(1, 2, 3),
    output=OutputStage((), None, (Link("softmax"),)),
)
LONG_CURVE = Curve(tuple(n / 7 for n in range(30)), tuple(n / 9 for n in range(30)))
MODELS = [
    *map(treegen.Model, SAMPLES.values()),
    FOREST,
    treegen.Model(SOFTMAX),
    treegen.Model(replace(random_model(1, MIXED, 1, 12, [0.5]).ensemble, classes=(False, True))),
    model_of([], [[Leaf((1.0,))]] * 2, link="softplus"),
    model_of([], [[Leaf((1.0,))]] * 2, output=OutputStage((Interpolate((LONG_CURVE,)),))),
    chain(0),
]


def quiet(folder, *command):
    """Run a tool that should succeed and have nothing to say."""
    need_program(command[0])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def write_all(folder, target, path, **options):
    """Each model in a file. Its number goes into the `{}` of the path and the options."""
    paths = [folder / path.format(number) for number in range(len(MODELS))]
    for number, (model, file) in enumerate(zip(MODELS, paths, strict=True)):
        file.parent.mkdir(exist_ok=True)
        own = {name: value.format(number) for name, value in options.items()}
        file.write_text(treegen.emit(model, target, **own), "utf-8")
    return paths


@pytest.mark.slow
def test_java_passes_every_warning_of_javac(tmp_path):
    files = write_all(tmp_path, "java", "M{}.java", package="com.example", class_name="M{}")
    flags = "-Xlint:all", "-Xdoclint:all/protected", "-Werror", "-encoding", "ascii"
    quiet(tmp_path, "javac", "--release", "17", *flags, "-d", "classes", *files)


def test_go_passes_gofmt_and_vet(tmp_path):
    write_all(tmp_path, "go", "m{}/model.go", package="m{}")
    (tmp_path / "go.mod").write_text("module models\n\ngo 1.21\n")
    quiet(tmp_path, "gofmt", "-d", ".")
    quiet(tmp_path, "go", "vet", "./...")


def test_rust_passes_rustfmt_and_clippy(tmp_path):
    files = write_all(tmp_path, "rust", "m{}.rs")
    (tmp_path / "lib.rs").write_text("".join(f"pub mod {file.stem};\n" for file in files))
    quiet(tmp_path, "rustfmt", "--edition=2021", "--check", *files)
    flags = "--edition=2021", "--crate-type=lib", "--emit=metadata", "-Dwarnings"
    quiet(tmp_path, "clippy-driver", *flags, "lib.rs")


def test_csharp_passes_the_analyzers_and_dotnet_format(tmp_path, monkeypatch):
    for variable in "DOTNET_NOLOGO", "DOTNET_CLI_TELEMETRY_OPTOUT":
        monkeypatch.setenv(variable, "1")
    write_all(tmp_path, "csharp", "M{}.cs", package="Example", class_name="M{}")
    quiet(tmp_path, "dotnet", "format", "whitespace", "--folder", "--verify-no-changes")
    # With no package sources, the build cannot reach for the network.
    (tmp_path / "nuget.config").write_text(
        "<configuration><packageSources><clear/></packageSources></configuration>"
    )
    (tmp_path / "models.csproj").write_text("""
        <Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
            <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
            <GenerateDocumentationFile>true</GenerateDocumentationFile>
            <AnalysisMode>Recommended</AnalysisMode>
        </PropertyGroup></Project>
    """)
    flags = "-restore", "-nodeReuse:false", "-p:UseSharedCompilation=false", "-v:quiet", "-nologo"
    quiet(tmp_path, "dotnet", "msbuild", *flags)


@pytest.mark.slow
@each_language
def test_two_thousand_trees(name):
    features = [Feature(f"x{number}") for number in range(3)]
    check(random_model(0, features, 2_000, 4, [0.25, 0.5], boosted=True).ensemble, name)


@each_language
def test_sets_of_categories(name):
    check(FOREST.ensemble, name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        lambda: chain(6_000),
        lambda: random_model(0, MIXED[:1], 2, 9_000, [n / 7 for n in range(999)]),
    ],
    ids=["deep", "wide"],
)
def test_java_divides_what_no_method_could_hold(build):
    check(build().ensemble, "java")


def test_java_refuses_what_it_cannot_divide():
    model = stump(Feature("id", "category", tuple(range(12_000))), group=range(6_000))
    with pytest.raises(treegen.TreegenError, match="6,000 categories in one test"):
        treegen.emit(model, "java")


@pytest.mark.parametrize("name", ["java", "csharp"])
def test_verify_finds_the_class_by_its_name(name):
    target, _ = engine(name)
    model = treegen.Model(SAMPLES["decided"])
    code = treegen.emit(model, target, package="acme.scoring", class_name="Churn")
    assert treegen.verify(model, target, code=code).ok


@pytest.mark.parametrize(
    ("target", "option"), [("java", "class_name"), ("csharp", "package"), ("go", "package")]
)
def test_names_must_be_names(target, option):
    with pytest.raises(treegen.TreegenError, match=f"`{option}=` must be a name"):
        treegen.emit(chain(1), target, **{option: "a; b"})


MAINS = {
    "java": "class TreegenDriver { public static void main(String[] arguments) { %s } }",
    "go": 'package main\nimport ("fmt"; "driver/model")\nfunc main() {\n%s}',
    "rust": "mod model; fn main() { %s }",
    "csharp": "using System; %s",
}


@each_language
def test_the_manuals_example(name, tmp_path):
    target, _ = engine(name)
    manual = (EXAMPLES.parent / "docs" / "targets.md").read_text("utf-8")
    [example] = re.findall(f"```{name}\n(.*?)```", manual, re.DOTALL)
    model = treegen.learn(treegen.read_table(EXAMPLES / "tennis.csv"), "PlayTennis")
    command = TOOLCHAINS[name].build(tmp_path, treegen.emit(model, target), MAINS[name] % example)
    assert call(command, tmp_path) == "no\n"


def test_a_local_time_counts_in_utc(tmp_path, monkeypatch):
    engine("csharp")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    code = treegen.emit(stump(Feature("day", "date"), END_OF_2023), "csharp")
    main = """foreach (var kind in new[] { DateTimeKind.Local, DateTimeKind.Unspecified })
        Console.Write(Model.Predict(new() { Day = new DateTime(2024, 1, 1, 8, 0, 0, kind) }));"""
    command = TOOLCHAINS["csharp"].build(tmp_path, code, MAINS["csharp"] % main)
    assert call(command, tmp_path) == "12"


def test_a_java_class_may_have_the_lower_case_name_of_its_file():
    assert "public final class churn {" in treegen.emit(chain(1), "java", class_name="churn")
