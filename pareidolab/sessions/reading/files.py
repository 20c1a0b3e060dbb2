"""Sends each input to one of the two readers, and collects what they read and what went wrong."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.recognition import MODEL_MEASURES
from pareidolab.formats.tables.reading import NoTable
from pareidolab.formats.tables.table import Table, column_key
from pareidolab.sessions.names import label_key
from pareidolab.sessions.reading.file_trials import FileTrials
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.reading.reader import design_of, is_ours, read_session
from pareidolab.sessions.reading.schema import papers_designs, schema_of
from pareidolab.sessions.reading.sources import Inputs, Source
from pareidolab.work.progress import progress


@dataclass
class Reading:
    """`problems` must be fixed before any analysis. `passed_over` says why each of the other inputs has no trials."""

    files: list[FileTrials] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, source: Source) -> Iterator[None]:
        """Records what is wrong with one input, so that the others are still read."""
        try:
            yield
        except NoTable as error:
            self.passed_over.append(_with_its_cause(source, error))
            if not source.sidecar:
                self.notes.append(f"Not read: {error.in_brief(source.name) or source.without_path(error)}")
        except UserError as error:
            self.problems.append(_with_its_cause(source, error))
        except OSError as error:
            self.problems.append(f"{source.path} cannot be opened ({error.strerror}).")


def _with_its_cause(source: Source, error: UserError) -> str:
    """Returns the error's message, after any fault of the table's sidecar.

    A table may be unreadable only because its sidecar is, since the sidecar says what the columns hold.
    """
    if source.sidecar_fault:
        return f"{source.sidecar_fault}\nWithout it, the session cannot be read: {source.without_path(error)}"
    return str(error)


class Importer(Protocol):
    """Reads the files of other programs. `analysis.importers.importing` is the one that we have."""

    def open_table(self, source: Source, known_columns: Collection[str]) -> Table: ...

    def import_tables(
        self, tables: Sequence[tuple[Source, Table]], options: ReadingOptions, usual: Design, reading: Reading
    ) -> None: ...


def read_files(inputs: Inputs, options: ReadingOptions, usual: Design, importer: Importer | None) -> Reading:
    """`usual` is the design of files that do not state theirs. Without an importer, only our own sessions are read."""
    reading, foreign = Reading(), []
    described = [source for source in (*inputs.lone_sidecars, *inputs.tables) if source.sidecar]
    stated = [source.sidecar.design for source in described if source.sidecar and source.sidecar.design]
    designs = list({id(design): design for design in (*stated, usual, *papers_designs())}.values())
    by_participant = {
        (source.folder, label_key(s.participant)): source for source in described if (s := source.sidecar)
    }
    known = known_columns([options.design, *designs], options)
    for source in progress(inputs.tables, "Reading the sessions", len(inputs.tables)):
        with reading.attempt(source):
            table = importer.open_table(source, known) if importer and not source.sidecar else source.table(known)
            if not is_ours(source, table):
                foreign.append((source, table))
                continue
            # A table that was renamed or copied is still described by the sidecar that stayed behind.
            first_id = next(iter(table.text("participant")), "")
            described_by = (
                source if source.sidecar else by_participant.get((source.folder, label_key(first_id)), source)
            )
            design = options.design or design_of(described_by, table, designs)
            schema = schema_of(design, () if MODEL_MEASURES[0] in table.header else options.of_people)
            reading.files.append(read_session(source, table, schema, options, described_by))
    if importer and foreign:
        importer.import_tables(foreign, options, usual, reading)
        places = {source: place for place, source in enumerate(inputs.tables)}
        reading.files.sort(key=lambda file: places[file.source])
    return reading


def known_columns(designs: Sequence[Design | None], options: ReadingOptions) -> set[str]:
    """Returns the names by which a table's header is told from any title above it."""
    ours = [name for design in designs if design for name in schema_of(design, options.of_people).names]
    return {*map(column_key, ours), *MODEL_MEASURES, *options.columns.values(), *options.within}
