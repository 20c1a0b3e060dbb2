"""Copies a sweep's tables to data/results/, with every model's count in every image.

python docs/collect_sweep.py results-sweep
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parents[1] / "data" / "results"

if __name__ == "__main__":
    tables = Path(sys.argv[1]) / "tables"
    for name in ("curve", "run_curves", "peak", "maxima", "recurring_maxima", "threshold_peaks"):
        shutil.copyfile(tables / f"{name}.csv", RESULTS / f"sweep_{name}.csv")
    trials = pd.read_csv(tables / "trials.csv")
    counts = trials.pivot(index=["filter_width", "stimulus"], columns="participant", values="response")
    counts.astype(int).to_csv(RESULTS / "sweep_counts.csv", lineterminator="\n")
