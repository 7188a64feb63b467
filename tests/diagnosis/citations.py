"""Checks a citation as a doubter would: with the one file that it names, and nothing else."""

import re
from functools import cache
from numbers import Real

import pandas as pd

import postmortem as pm
from postmortem.analysis.processes.profiles import working
from postmortem.readers.files import File
from postmortem.symbols import canonical, short

SUMMARISED = "(summarised)"
LONGEST_EVENT = 500  # lines
UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "min": 60, "h": 3600, "kB": 1e3, "MB": 1e6, "GB": 1e9}
FIGURE = re.compile(rf"(?<![\w.$,])(\d+(?:,\d{{3}})*(?:\.(\d+))?)(?: ({'|'.join(UNITS)}))?(?!\w)")
MOMENT = "%Y-%m-%d %H:%M:%S UTC"


def untruths(root, diagnosis):
    """A sentence for each thing that a cited file does not bear out."""
    return [
        f"{cited.file}:{cited.line} {problem}"
        for finding in diagnosis.findings
        for cited in finding.evidence
        for problem in problems(root / cited.file, cited, finding)
    ]


def problems(path, cited, finding):
    is_verbatim = bool(cited.line) and is_at(cited.quote, lines_of(path)[cited.line - 1 :])
    if not cited.quote:
        yield "shows nothing"
    elif not is_verbatim and not cited.note.endswith(SUMMARISED):
        yield f"does not read {cited.quote!r}"
    said = cited.note if is_verbatim else f"{cited.note}\n{cited.quote}"
    if is_verbatim and not FIGURE.search(said):
        return
    held = list(values(alone(path), cited, finding))
    if not held:
        yield f"has no row for {cited.quote!r}"
    numbers = list(numbers_in(held))
    for figure in FIGURE.finditer(said):
        if not any(rounds_to(number, figure) for number in numbers):
            yield f"does not hold {figure[0]}, in {said!r}"


@cache
def lines_of(path):
    return File(path, "").read_bytes().decode(errors="replace").split("\n")


@cache
def alone(path):
    return pm.load(path)


def is_at(quote, lines):
    """Line for line from the first. It may skip at a `…`, and a line of JSON may hold several."""
    places = {0}
    for text in quote.split("\n"):
        if text == "…":
            places = set(range(min(places), min(places) + LONGEST_EVENT))
            continue
        parts = re.split(r"\*\*\*(?:~\d+)?", text.strip().removesuffix("…"))
        reads = re.compile(".*".join(map(re.escape, parts))).search
        fits = {n for n in places if n < len(lines) and any(map(reads, spellings(lines[n])))}
        if not fits:
            return False
        places = fits | {n + 1 for n in fits}
    return True


def spellings(line):
    escapes = {"n": "\n", "t": "\t"}
    return line, re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), line)


def rounds_to(number, figure):
    stated, decimals = float(figure[1].replace(",", "")), len(figure[2] or "")
    return abs(abs(number) / UNITS.get(figure[3], 1) - stated) <= 0.5001 * 10**-decimals


def numbers_in(held):
    for value in held:
        if isinstance(value, Real):
            yield value
        else:
            text = value.strftime(MOMENT) if isinstance(value, pd.Timestamp) else str(value)
            yield from (float(each[1].replace(",", "")) for each in FIGURE.finditer(text))


def values(file, cited, finding):
    """All that the file says of the thing that is cited."""
    quote = cited.quote
    if file.has("stacks") and finding.rows.table == "stacks":
        yield from beneath(file.stacks, finding.subject, quote.split())
    if file.has("spark_stages"):
        yield from of_a_stage(file, cited.line)
    tests = {
        "cprofile": lambda row: quote.endswith(f"{row.path}:{row.lineno}({row.function})"),
        "heap_collections": lambda row: quote.startswith(f"{row.owner}:"),
        "spans": lambda row: f"span {row.span_id}" in quote,
        "spark_settings": lambda row: row.key in quote,
        "config": lambda row: row.key[:60] in quote or quote.endswith("unset"),
        "metrics": lambda row: (
            quote.startswith(row.metric[:100])
            and (pd.isna(row.time) or row.time.strftime(MOMENT) in quote)
        ),
        "threads": lambda row: row.line is pd.NA and quote.startswith(row.thread),
        "containers": lambda row: row.line is pd.NA and quote.startswith(row.pod),
    }
    for table in filter(file.has, {*tests, "histograms", "gc", "cluster_events", "sessions"}):
        for row in getattr(file, table).itertuples(index=False):
            is_at_its_line = table != "spans" and pd.notna(row.line) and row.line == cited.line
            if is_at_its_line or tests.get(table, lambda _: False)(row):
                yield from (value for name, value in row._asdict().items() if name != "line")


def beneath(stacks, function, words):
    """The weight beneath a function in each kind of profile that has all the quoted frames."""
    for _, rows in working(stacks).groupby(["profile", "unit"]):
        rows = rows[[function in map(short, map(canonical, each)) for each in rows["stack"]]]
        frames = {canonical(frame) for stack in rows["stack"] for frame in stack}
        if set(words) <= set(" ".join(frames).split()):
            yield from (rows["weight"].sum(), *frames)


def of_a_stage(file, line):
    stages, tasks = file.spark_stages, file.spark_tasks
    for stage in stages[stages["line"] == line].itertuples():
        own = tasks[tasks["stage"] == stage.stage]
        yield from (stage.stage, stage.name, stage.duration_s)
        yield from (len(own), own["run_s"].max(), own["records"].sum())
