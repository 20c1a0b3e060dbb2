"""Oversized and damaged workbooks: how soon `analyze` answers each under a 1 GB memory cap. Linux only."""

import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RELATIONS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{OFFICE}/{{}}" Target="{{}}"/></Relationships>'
)
NAMES = ["participant", "filter_width", "response", "rt"]
HEADER = "<row>" + "".join(f'<c t="s"><v>{index}</v></c>' for index in range(len(NAMES))) + "</row>"
ROW = "<row><c><v>7</v></c><c><v>2</v></c><c><v>3</v></c><c><v>1.5</v></c></row>"
MEMORY_BYTES = 10**9


def write_workbook(path, rows, strings=(), start="", counts=""):
    texts = "".join(f"<si><t>{text}</t></si>" for text in [*NAMES, *strings])
    parts = {
        "_rels/.rels": RELATIONS.format("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{OFFICE}"><sheets>'
        '<sheet name="trials" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": RELATIONS.format("worksheet", "worksheets/sheet1.xml"),
        "xl/sharedStrings.xml": f'<sst xmlns="{MAIN}" {counts}>{texts}</sst>',
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{MAIN}">{start}'
        f"<sheetData>{HEADER}{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def cut_short(path):
    path.write_bytes(write_workbook(path, ROW * 1000).read_bytes()[:-300])


def flipped_bits(path):
    content = bytearray(write_workbook(path, ROW * 100_000).read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


FAR_VALUE = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
LONG_ROW = "<row>" + "<c><v>1</v></c>" * 16_000 + "</row>"
# Each writes a workbook to a path, and is followed by words of the answer that it must get.
QUICK = {
    "a value in the last cell": (lambda p: write_workbook(p, ROW + FAR_VALUE), "limit"),
    "a long row above many": (lambda p: write_workbook(p, LONG_ROW + ROW * 1000), "limit"),
    "one long text in every row": (
        lambda p: write_workbook(p, '<row><c t="s"><v>4</v></c></row>' * 10_000, ["x" * 30_000]),
        "limit",
    ),
    "a text that is not there": (lambda p: write_workbook(p, '<row><c t="s"><v>99</v></c></row>'), "damaged"),
    "a row numbered 0": (lambda p: write_workbook(p, ROW + '<row r="0"><c r="A0"><v>1</v></c></row>'), "damaged"),
    "cut short": (cut_short, "damaged"),
    "flipped bits": (flipped_bits, "damaged"),
    "a CSV by another name": (lambda p: p.write_text(",".join(NAMES)), "not an Excel workbook"),
}
LARGE = {
    "300 MB unpacked": (lambda p: write_workbook(p, ROW * 4_000_000), "limit"),
    "the largest, damaged at its end": (lambda p: write_workbook(p, ROW * 330_000 + "<row><c>"), "damaged"),
    "the largest, with a far value": (lambda p: write_workbook(p, ROW * 330_000 + FAR_VALUE), "limit"),
    "49 MB of empty cells": (lambda p: write_workbook(p, ("<row>" + "<c/>" * 1000 + "</row>") * 12_000), "limit"),
}


def main():
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))

    with tempfile.TemporaryDirectory() as scratch:
        for name, (write, words) in (QUICK | LARGE).items():
            write(Path(scratch) / "data.xlsx")
            start = time.perf_counter()
            command = [Path(sys.executable).with_name("analyze"), "data.xlsx"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, preexec_fn=cap_memory)
            verdict = "refused" if done.returncode == 1 and words in done.stderr else f"WRONG: {done.stderr[-300:]}"
            print(f"{name:40}{time.perf_counter() - start:5.1f} s  {verdict}")


if __name__ == "__main__":
    main()
