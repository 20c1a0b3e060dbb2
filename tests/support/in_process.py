"""Runs the commands as they are typed, but in this process and with blank figures, which is twenty times as fast."""

import io
from contextlib import nullcontext, redirect_stdout
from unittest.mock import patch

import pandas as pd

from pareidolab.commands import analyze, machine, main
from pareidolab.errors import UserError

BLANK_FIGURE = {"png": bytes(24), "pdf": b""}


def blank_figures(results):
    return nullcontext([(plot.name, BLANK_FIGURE) for plot in results.plots])


def outcome(name, *arguments):
    """Whether the command succeeded, and what it printed."""
    app = {"analyze": analyze.app, "machine-observer": machine.app}.get(name, main.app)
    words = [str(word) for word in ([name] if app is main.app else []) + list(arguments)]
    printed = io.StringIO()
    with redirect_stdout(printed), patch("pareidolab.analysis.report.writing.render_all", blank_figures):
        try:
            return not app(words, standalone_mode=False), printed.getvalue()
        except UserError as error:
            return False, f"{printed.getvalue()}Error: {error}"


def succeeds(name, *arguments):
    worked, text = outcome(name, *arguments)
    assert worked, text
    return text


def refusal(name, *arguments):
    worked, text = outcome(name, *arguments)
    assert not worked, text
    return text.partition("Error: ")[2]


class Analysis:
    """What `analyze` printed and wrote. Index it by a table's name."""

    def __init__(self, out, *arguments):
        self.folder = out
        self.printed = succeeds("analyze", *arguments, "--out", out)
        self.report = (out / "report.html").read_text(encoding="utf-8")

    def __getitem__(self, table):
        path = self.folder / f"tables/{table}.csv"
        return pd.read_csv(path, dtype={"participant": str}, keep_default_na=False, na_values=[""])

    @property
    def kept(self):
        trials = self["trials"]
        return trials[trials["excluded"].isna()]

    @property
    def exclusions(self):
        return dict(self["exclusions"][["reason", "trials"]].to_numpy().tolist())
