"""Finds the tables in what the user has named, which may include whole BIDS data sets."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pareidolab.analysis.importers.formats import bids
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.sessions.participants import FILE_NAMES
from pareidolab.sessions.reading.sources import Inputs, Source, expand_patterns, inputs_in


def find_inputs(arguments: Sequence[str | Path]) -> Inputs:
    """Returns the tables in these files, folders and patterns."""
    named = []
    for path in expand_patterns(arguments):
        in_a_data_set = path.is_dir() and bids.root_of(path.resolve()) is not None
        named += (bids.tables_in(path) if in_a_data_set else []) or [path]
    inputs = inputs_in(named)
    if not inputs.tables:
        places = listing(map(str, arguments))
        raise UserError(" ".join([f"There are no session files (CSV, .xlsx or jsPsych's) in {places}.", *inputs.notes]))
    data_sets = defaultdict(list)
    for source in inputs.tables:
        if source.folder and bids.FILE_NAME.fullmatch(source.path.name) and (root := bids.root_of(source.folder)):
            data_sets[root].append(source)
    for root, sources in data_sets.items():
        exported = dict(zip(sources, bids.as_our_sessions(root, sources), strict=True))
        inputs.tables = [exported.get(source, source) for source in inputs.tables]
    return inputs


def list_among(tables: Sequence[Source]) -> Path | None:
    """Returns the list of participants among these tables, or in their BIDS data set.

    Our sessions may have any name.
    """
    foreign = [source for source in tables if source.folder and not source.sidecar]
    named = [source.path for source in foreign if source.path.name.lower() in FILE_NAMES]
    if named and len(tables) > 1:
        return named[0]
    first = next((source.folder for source in foreign if bids.FILE_NAME.fullmatch(source.path.name)), None)
    root = first and bids.root_of(first)
    return root / "participants.tsv" if root and (root / "participants.tsv").is_file() else None
