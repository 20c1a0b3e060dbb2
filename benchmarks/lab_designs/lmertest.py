"""Compares the p values of `analyze` with those of R's lmerTest, on random designs and on four real data sets.

python benchmarks/lab_designs/lmertest.py [--designs 200] [--seed 3] [--no-real-data] [--out FILE.csv]

`make bench-lmertest` installs R and runs it. The real data sets stay in a temporary folder.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from latent import answered, counterbalanced, layout, subset
from scipy import special

import pareidolab
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.formats.tables.writing import write_table
from pareidolab.seeds import seeded_by

SCRIPT = Path(__file__).with_suffix(".R")
OURS = ["estimate", "F", "df2", "p", "n"]


def random_design(rng):
    """Returns the trials of one study, and what is awkward about it. About half of its effects are real."""
    has = {name: rng.random() < 0.4 for name in ("subsets", "empty cell", "drop-outs")}
    has |= {name: rng.random() < 0.65 for name in ("versions", "unequal groups")}
    has["empty cell"] &= has["versions"]
    has["Latin square"] = has["versions"] and not has["subsets"] and rng.random() < 0.3
    participants, pictures = int(rng.integers(16, 41)), int(rng.integers(8, 17))
    categories = {"category": list("abc" if has["empty cell"] or rng.random() < 0.3 else "ab")}
    ways = {"version": list("xy")} if has["versions"] else {}
    patients = round(participants * rng.uniform(0.3, 0.45))
    groups = {"group": np.repeat(["control", "patient"], [participants - patients, patients])}
    trials = layout(participants, pictures, categories, ways, groups if has["unequal groups"] else {})
    if has["subsets"]:
        trials = subset(trials, int(rng.integers(1, pictures // 2 + 1)), ["category"], rng)
    if has["Latin square"]:
        trials = counterbalanced(trials, "version")
    if has["empty cell"]:
        trials = trials[(trials["category"] != "c") | (trials["version"] == "x")]
    if has["drop-outs"]:
        completed = np.where(rng.random(participants) < 0.2, rng.uniform(0.2, 0.8, participants), 1)
        trials = trials[rng.random(len(trials)) < completed[trials["person"]]]
    fixed = np.zeros(len(trials))
    for names in (["category"], ["version"], ["group"], ["group", "category"], ["category", "version"]):
        if set(names) <= set(trials) and rng.random() < 0.5:
            cell = trials.groupby(names).ngroup().to_numpy()
            fixed += rng.normal(0, 0.25, cell.max() + 1)[cell]
    trials = answered(trials, [*categories, *ways], rng, fixed)
    picture = "i" + trials["item"].astype(str)
    trials = trials.assign(participant="p" + trials["person"].astype(str), picture=picture)
    trials["stimulus"] = picture + trials["version"] if ways else picture
    return trials.drop(columns=["person", "item"]), ", ".join(name for name, present in has.items() if present)


def formula_of(trials):
    """Returns the model with a variance for each effect by participant and by picture that the data can identify."""
    varied = [name for name in ("category", "version", "group") if name in trials and trials[name].nunique() > 1]
    within = [name for name in varied if name != "group"]
    units = [["participant"], *(["participant", name] for name in within), ["participant", *within], ["picture"]]
    units += [["picture", name] for name in varied if name != "category"]
    terms = [":".join(names) for names in units if trials.groupby(names).ngroups < 0.9 * len(trials)]
    return f"response ~ {' * '.join(varied)} + {' + '.join(f'(1 | {term})' for term in dict.fromkeys(terms))}"


def our_tests(trials, measure="level", **options):
    effects = pareidolab.analyze(trials, response="rating", **options).tables.get("effects")
    if effects is None:
        return {}
    return {frozenset(row["effect"].split(":")): row for row in effects.to_dict("records") if row["measure"] == measure}


def random_comparisons(designs, seed):
    """Yields each data set for lmerTest, its formula, its description, our tests, and which effects to compare.

    With an empty cell, lmerTest gets the fully crossed part of the design, so that both test the same hypothesis.
    """
    for number in range(designs):
        trials, features = random_design(seeded_by("lmerTest", seed, number))
        within = [name for name in ("category", "version") if name in trials]
        ours = our_tests(trials, within=within, between=["group"] if "group" in trials else [])
        about = {"data": f"simulated {number}", "design": features or "complete"}
        if "empty cell" in features:
            crossed, one_version = trials[trials["category"] != "c"], trials[trials["version"] == "x"]
            yield crossed, formula_of(crossed), about, ours, lambda names: "version" in names
            yield one_version, formula_of(one_version), about, ours, lambda names: "category" in names
        else:
            yield trials, formula_of(trials), about, ours, bool


def real_comparisons(folder):
    subprocess.run(["Rscript", SCRIPT, folder, "export"], check=True)
    words = pd.read_csv(folder / "fhch2010.csv").query("correct")
    words = words.rename(columns={"id": "participant", "stimulus": "lexicality", "item": "picture"})
    words = words[["participant", "picture", "task", "lexicality", "frequency", "rt"]].assign(response=words["rt"])
    random = ["participant", "participant:lexicality", "participant:frequency", "participant:lexicality:frequency"]
    formula = "log(rt) ~ task * lexicality * frequency + " + _intercepts(*random, "picture", "picture:task")
    ours = our_tests(words, "log_rt", within="lexicality,frequency", between="task")
    yield words, formula, {"data": "fhch2010", "design": "log times of correct trials"}, ours, bool

    sleep = pd.read_csv(folder / "sleepstudy.csv").set_axis(["response", "days", "participant"], axis=1)
    ours = our_tests(sleep, "slope", within="days")
    yield sleep, "response ~ days + (days | participant)", {"data": "sleepstudy", "design": "slope"}, ours, bool

    logic = pd.read_csv(folder / "ks2013.3.csv").rename(columns={"id": "participant", "content": "picture"})
    logic = logic.rename(columns={"condition": "group"})
    ours = our_tests(logic, within="validity,believability", between="group")
    fixed = "response ~ group * validity * believability + "
    random = ["participant", "participant:validity", "participant:believability", "participant:validity:believability"]
    models = {
        "a variance for each effect": _intercepts(*random, "picture", "picture:validity", "picture:group"),
        "correlated slopes": "(validity * believability | participant) + (validity | picture)",
    }
    for name, terms in models.items():
        yield logic, fixed + terms, {"data": "ks2013.3", "design": name}, ours, bool

    lectures = pd.read_csv(folder / "InstEval.csv").rename(
        columns={"s": "participant", "d": "picture", "y": "response"}
    )
    lectures = lectures[["participant", "picture", "response"]].assign(
        service=lectures["service"].map({0: "no", 1: "yes"})
    )
    ours = our_tests(lectures, within="service")
    models = {
        "intercepts only": _intercepts("participant", "picture"),
        "a variance for each effect": _intercepts("participant", "picture", "participant:service", "picture:service"),
    }
    for name, terms in models.items():
        yield lectures, f"response ~ service + {terms}", {"data": "InstEval", "design": name}, ours, bool


def _intercepts(*units):
    return " + ".join(f"(1 | {unit})" for unit in units)


def compare(comparisons, folder):
    """Returns a row for each effect, with both programs' tests."""
    listed = []
    for index, (trials, formula, *rest) in enumerate(comparisons):
        trials.to_csv(folder / f"{index}.csv", index=False)
        listed.append((f"{index}.csv", formula, *rest))
    pd.DataFrame([entry[:2] for entry in listed], columns=["file", "formula"]).to_csv(
        folder / "models.csv", index=False
    )
    subprocess.run(["Rscript", SCRIPT, folder], check=True)
    theirs, rows = pd.read_csv(folder / "tests.csv"), []
    for file, _, about, ours, is_compared in listed:
        for row in theirs[theirs["file"] == file].drop(columns="file").to_dict("records"):
            if is_compared(names := frozenset(row["effect"].split(":"))):
                rows.append(about | row | {name: ours.get(names, {}).get(name, np.nan) for name in OURS})
    return pd.DataFrame(rows)


def summarise(table):
    table = table.assign(**{f"z_{name}": -special.ndtri(table[name].clip(1e-6) / 2) for name in ("p", "lmer_p")})
    table = table.assign(gap=(table["z_p"] - table["z_lmer_p"]).abs())
    simulated = table[table["data"].str.startswith("simulated")]
    for feature in ("", "complete", "versions", "subsets", "unequal groups", "empty cell", "drop-outs", "Latin square"):
        rows = simulated[simulated["design"].str.contains(feature)]
        both = rows.dropna(subset="p")
        ours, theirs = both["p"] < ALPHA, both["lmer_p"] < ALPHA
        print(
            f"{feature or 'all'}: {len(rows)} tests, {len(rows) - len(both)} without our p; the same verdict in "
            f"{(ours == theirs).mean():.1%}; significant only here {sum(ours & ~theirs)}, only in lmerTest "
            f"{sum(theirs & ~ours)}; z correlates at {both['z_p'].corr(both['z_lmer_p']):.3f}, median gap "
            f"{both['gap'].median():.2f}"
        )
    shown = [
        "data",
        "design",
        "effect",
        "estimate",
        "F",
        "lmer_F",
        "df2",
        "lmer_df2",
        "p",
        "lmer_p",
        "n",
        "lmer_singular",
    ]
    print("The largest disagreements:", simulated.nlargest(10, "gap")[shown].round(4).to_string(index=False), sep="\n")
    print(table.drop(index=simulated.index)[shown].round(4).to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--no-real-data", action="store_true")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        real = [] if options.no_real_data else list(real_comparisons(Path(temporary)))
        table = compare([*random_comparisons(options.designs, options.seed), *real], Path(temporary))
    summarise(table)
    if options.out:
        table = table.map(lambda value: float(f"{value:.4g}") if isinstance(value, float) else value)
        write_table(options.out, list(table), table.to_dict("records"))
