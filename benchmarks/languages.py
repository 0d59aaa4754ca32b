"""Generated Java, Go, Rust and C# on one row at a time, against m2cgen's in the same program.

Both give probabilities for the same synthetic rows, each from its own form of a row.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import m2cgen
import pandas as pd
from jinja2 import Template
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier

import treegen
from benchmarks.harness import Result, synthetic
from treegen.checking.runners.toolchains import TOOLCHAINS, call

# Each program reads the rows. Then, for each round, it prints the nanoseconds and the sum of the
# second class's probabilities: first of treegen's code, then of m2cgen's.
JAVA = """
import java.io.*;
import java.util.*;
{{ peer | replace("public class", "class") }}
class TreegenDriver {
    public static void main(String[] arguments) {
        double[][] arrays = new BufferedReader(new InputStreamReader(System.in)).lines()
            .map(line -> Arrays.stream(line.split(" ")).mapToDouble(Double::parseDouble).toArray())
            .toArray(double[][]::new);
        Model.Row[] rows = Arrays.stream(arrays).map(x -> {
            var row = new Model.Row();
            {% for i in used %}row.x{{ i }} = x[{{ i }}];{% endfor %}
            return row;
        }).toArray(Model.Row[]::new);
        for (int round = 0; round < {{ rounds }}; round++) {
            {% for item, score in [("rows", "Model.predictProba"), ("arrays", "Peer.score")] %} {
                long start = System.nanoTime();
                double sum = 0;
                for (var row : {{ item }}) sum += {{ score }}(row)[1];
                System.out.println(System.nanoTime() - start + " " + sum);
            } {% endfor %}
        }
    }
}
"""
GO = """
package main
import ("fmt"; "math"; "time"; "bufio"; "os"; model "driver/model")
var _ = math.Exp
{{ peer | replace('import "math"', "") }}
func main() {
    in := bufio.NewReader(os.Stdin)
    arrays, rows := make([][]float64, {{ rows }}), make([]*model.Row, {{ rows }})
    for r := range rows {
        x := make([]float64, {{ columns }})
        for i := range x { fmt.Fscan(in, &x[i]) }
        arrays[r], rows[r] = x, &model.Row{ {% for i in used %}X{{ i }}: &x[{{ i }}],{% endfor %} }
    }
    for round := 0; round < {{ rounds }}; round++ {
        {% for item, score in [("rows", "model.PredictProba"), ("arrays", "score")] %} {
            start, sum := time.Now(), 0.0
            for _, row := range {{ item }} { sum += {{ score }}(row)[1] }
            fmt.Println(time.Since(start).Nanoseconds(), sum)
        }
        {% endfor %}
    }
}
"""
RUST = """
#![allow(warnings)]
mod model;
{{ peer }}
fn main() {
    let parse = |line: String| line.split(' ').map(|cell| cell.parse().unwrap()).collect();
    let arrays: Vec<Vec<f64>> = std::io::stdin().lines().flatten().map(parse).collect();
    let rows: Vec<_> = arrays.iter()
        .map(|x| model::Row { {% for i in used %}x{{ i }}: Some(x[{{ i }}]),{% endfor %} })
        .collect();
    for _ in 0..{{ rounds }} {
        let copies = arrays.clone(); // m2cgen's function consumes its row
        {% for item, score in [("rows.iter()", "model::predict_proba"), ("copies", "score")] %}
        let start = std::time::Instant::now();
        let mut sum = 0.0;
        for row in {{ item }} { sum += {{ score }}(std::hint::black_box(row))[1] }
        println!("{} {}", start.elapsed().as_nanos(), sum);
        {% endfor %}
    }
}
"""
CSHARP = """
using System;
using System.Collections.Generic;
using System.Diagnostics;
using static System.Math;
System.Globalization.CultureInfo.CurrentCulture = System.Globalization.CultureInfo.InvariantCulture;
var (arrays, rows) = (new List<double[]>(), new List<Model.Row>());
while (Console.ReadLine() is string line) {
    double[] x = Array.ConvertAll(line.Split(' '), double.Parse);
    arrays.Add(x);
    rows.Add(new() { {% for i in used %}X{{ i }} = x[{{ i }}],{% endfor %} });
}
for (int round = 0; round < {{ rounds }}; round++) {
    {% for item, score in [("rows", "Model.PredictProba"), ("arrays", "ML.Model.Score")] %} {
        var clock = Stopwatch.StartNew();
        double sum = 0;
        foreach (var row in {{ item }}) sum += {{ score }}(row)[1];
        Console.WriteLine($"{clock.Elapsed.TotalNanoseconds} {sum}");
    } {% endfor %}
}
{{ peer | replace("using static System.Math;", "") }}
"""
# Target -> its name, its program, m2cgen's exporter, and the compiler's flags for a release.
LANGUAGES = {
    "java": ("Java", JAVA, lambda fitted: m2cgen.export_to_java(fitted, class_name="Peer"), []),
    "go": ("Go", GO, m2cgen.export_to_go, []),
    "rust": ("Rust", RUST, m2cgen.export_to_rust, ["-O"]),
    "csharp": ("C#", CSHARP, m2cgen.export_to_c_sharp, ["-optimize"]),
}


def run(tables: Path, rows: int = 5_000, rounds: int = 40) -> Iterator[Result]:
    made = synthetic(2 * rows)
    x, y = made.drop(columns="y"), made["y"]
    models = [
        ("forest of 50", RandomForestClassifier(50, max_depth=7, random_state=0), 2),
        ("100 boosted trees", LGBMClassifier(n_jobs=1, verbose=-1), 1),
    ]
    for kind, estimator, goal in models:
        fitted = estimator.fit(x[:rows], y[:rows])
        for target, (name, *_) in LANGUAGES.items():
            ours, theirs = _seconds_per_row(target, fitted, x[rows:], rounds)
            yield Result(f"{name}, one row: {kind}", ours, "m2cgen", theirs, target=goal)


def _seconds_per_row(target: str, fitted: Any, x: pd.DataFrame, rounds: int) -> list[float]:
    _, program, export, flags = LANGUAGES[target]
    model, (rows, columns) = treegen.convert(fitted), x.shape
    sizes = {"rows": rows, "columns": columns, "rounds": rounds}
    used = model.ensemble.used_features
    driver = Template(program).render(peer=export(fitted), used=used, **sizes)
    with TemporaryDirectory() as name:
        folder = Path(name)
        command = TOOLCHAINS[target].build(folder, treegen.emit(model, target), driver, *flags)
        printed = call(command, folder, x.to_csv(sep=" ", header=False, index=False))
    times, sums = zip(*(map(float, line.split()) for line in printed.splitlines()), strict=True)
    if not math.isclose(sums[0], sums[1], rel_tol=1e-4):
        raise RuntimeError(f"the two {target} programs disagree: {sums[:2]}")
    return [min(times[side::2]) / rows / 1e9 for side in (0, 1)]
