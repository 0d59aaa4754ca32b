"""How to build a program from generated code and a driver, in each typed language."""

import json
import re
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from shutil import which
from typing import NamedTuple

from treegen.checking.runners import CodeFailed
from treegen.codegen.typed.csharp import CSHARP
from treegen.codegen.typed.go import GO
from treegen.codegen.typed.java import JAVA
from treegen.codegen.typed.language import Language
from treegen.codegen.typed.rust import RUST
from treegen.ir.errors import TreegenError


class Toolchain(NamedTuple):
    language: Language
    driver: str  # its template
    # From a folder, the code, the driver and any flags for the compiler: the command to run.
    build: Callable[..., list[str]]
    name_in: Callable[[str], str] = lambda code: "model"  # what the driver calls the code


def call(command: Sequence[str], folder: Path, given: str = "") -> str:
    """What a command prints."""
    if not which(command[0]):
        raise TreegenError(f"running this target needs {command[0]}; install it on the PATH")
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        problem = done.stderr.strip() or done.stdout.strip()
        raise CodeFailed(problem or f"exit status {done.returncode}")
    return done.stdout


def _write(folder: Path, files: dict[str, str]) -> list[str]:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8", newline="")
    return list(files)


def _class_in(code: str) -> str:
    """The full name of the public class in Java or C#."""
    package = re.search(r"^(?:package|namespace) ([\w.]+);", code, re.MULTILINE)
    declared = re.search(r"^public (?:\w+ )*class (\w+)", code, re.MULTILINE)
    if not declared:
        raise CodeFailed("it declares no public class")
    return f"{package[1]}.{declared[1]}" if package else declared[1]


def _build_java(folder: Path, code: str, driver: str, *flags: str) -> list[str]:
    name = _class_in(code).rpartition(".")[2]
    files = _write(folder, {f"{name}.java": code, "TreegenDriver.java": driver})
    # The compiler itself starts much sooner without the optimizing JIT.
    call(["javac", "-J-XX:TieredStopAtLevel=1", "-d", "classes", *flags, *files], folder)
    return ["java", "-cp", "classes", "TreegenDriver"]


def _build_go(folder: Path, code: str, driver: str, *flags: str) -> list[str]:
    module = "module driver\n\ngo 1.21\n"
    _write(folder, {"go.mod": module, "main.go": driver, "model/model.go": code})
    call(["go", "build", "-buildvcs=false", "-o", "driver.exe", *flags], folder)
    return [str(folder / "driver.exe")]


def _build_rust(folder: Path, code: str, driver: str, *flags: str) -> list[str]:
    _write(folder, {"main.rs": driver, "model.rs": code})
    call(["rustc", "--edition", "2021", "-o", "driver.exe", *flags, "main.rs"], folder)
    return [str(folder / "driver.exe")]


def _build_csharp(folder: Path, code: str, driver: str, *flags: str) -> list[str]:
    # The compiler is called directly: `dotnet build` takes much longer, and leaves servers running.
    compiler, runtime = _dotnet_folders()
    libraries = ["System.Private.CoreLib", "System.Runtime", "System.Collections", "System.Console"]
    references = [f"-r:{runtime / name}.dll" for name in [*libraries, "System.Memory"]]
    files = _write(folder, {"Model.cs": code, "Driver.cs": driver})
    options = ["-nologo", "-codepage:65001", "-out:driver.dll", *references, *flags]
    call(["dotnet", str(compiler / "Roslyn" / "bincore" / "csc.dll"), *options, *files], folder)
    framework = {"name": "Microsoft.NETCore.App", "version": runtime.name}
    settings = json.dumps({"runtimeOptions": {"framework": framework}})
    _write(folder, {"driver.runtimeconfig.json": settings})
    return ["dotnet", "driver.dll"]


@cache
def _dotnet_folders() -> tuple[Path, Path]:
    """Those of the newest SDK and runtime."""
    folders = []
    for option, name in ("--list-sdks", ""), ("--list-runtimes", r"Microsoft\.NETCore\.App "):
        listing = call(["dotnet", option], Path.cwd())
        if not (found := re.findall(rf"^{name}(\S+) \[(.+)\]$", listing, re.MULTILINE)):
            raise TreegenError("running C# needs the .NET SDK, version 8 or later")
        version, parent = found[-1]
        folders.append(Path(parent, version))
    return folders[0], folders[1]


TOOLCHAINS = {
    "java": Toolchain(JAVA, "java/Driver.java.jinja", _build_java, _class_in),
    "go": Toolchain(GO, "go/driver.go.jinja", _build_go),
    "rust": Toolchain(RUST, "rust/driver.rs.jinja", _build_rust),
    "csharp": Toolchain(CSHARP, "csharp/Driver.cs.jinja", _build_csharp, _class_in),
}
