"""A table as tidy data that stands alone: one observation a row, with its model, groups and unit."""

import re
from collections.abc import Iterator, Mapping

from auditfolio.findings import Finding
from auditfolio.site_builder.components.downloads import as_csv
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import Unit

Record = dict[str, object]
SUBJECT = ("domain", "model", "class", "case", "label", "feature", "group", "reference_group", "at")
FIGURES = ("value", "upper", "low", "high", "n")
COLUMNS = (*SUBJECT, "metric", "unit", *FIGURES, "verdict", "note")
# The other columns are left out where they are empty.
ALWAYS = ("domain", "model", "metric", "unit", "value")
# A number as the pages print it, and any unit after it. A code with a leading zero is no number.
_PRINTED = re.compile(r"(?P<number>[+−-]?(?!0\d)\d[\d,]*(?:\.\d+)?)(?P<unit>%| (?!or )[^\d]+)?")
# A label may end in the unit that the page prints, which is not that of an unrounded figure.
_UNIT_IN_LABEL = re.compile(r", in (percentage )?points$")


def tidy(table: Table, domains: Mapping[str | None, Words], page_words: Words | None) -> bytes:
    """Return the table as CSV. `page_words` are those of the page's domain and class, if it has one.

    A cell with a finding gives its unrounded figures, as findings.json does. Any other number is as printed.
    There is a line for each observation, and empty columns are left out, apart from ALWAYS. A table that
    `keeps_shape` keeps its own rows and columns instead.
    """
    source = next((cell.source for _, cells in table.rows for cell in cells if cell.source), None)
    words = page_words or (domains.get(source.domain) if source else None)
    if table.keeps_shape:
        records = [_wide_record(table, label, cells, words) for label, cells in table.rows]
        columns = list(dict.fromkeys(name for record in records for name in record))
    else:
        records = [record for row in table.rows for record in _records(table, *row, words)]
        filled = dict.fromkeys(
            name for record in records for name in record if record[name] not in (None, "")
        )
        columns = [name for name in COLUMNS if name in filled or name in ALWAYS]
        columns += [name for name in filled if name not in COLUMNS]
    return as_csv([columns, *([record.get(name) for name in columns] for record in records)])


def unit_of(finding: Finding, words: Words | None) -> str:
    """Return the unit of the finding's unrounded value, such as "proportion" or "dollars".

    An undeclared metric gives "". Without `words`, the units of a model's output keep their generic names. A
    change in a share, or in a classifier's error, is a "difference of proportions". An output that is shown
    as a percentage is a "probability", and its change a "difference of probabilities".
    """
    metric = metric_of(finding.analysis, finding.metric)
    if metric is None:
        return ""
    if metric.unit is Unit.SHARE:
        return "proportion"
    if metric.unit is Unit.SHARE_CHANGE:
        return "difference of proportions"
    if words is None or metric.unit not in (Unit.OUTPUT, Unit.OUTPUT_CHANGE, Unit.ERROR_CHANGE):
        return str(metric.unit)
    if metric.unit is Unit.ERROR_CHANGE and not words.is_amount:
        return "difference of proportions"
    if words.output.scale == 1:
        return words.change_unit
    return "probability" if metric.unit is Unit.OUTPUT else "difference of probabilities"


def _records(table: Table, label: str, cells: list[Entry], words: Words | None) -> Iterator[Record]:
    """Yield a record for each observation of one row, with the other cells as "<heading> (as printed)".

    The observations are the cells with a finding or under a model's name, or else those with a number, or
    else the first. A dash without a finding is skipped. A cell that shows its finding's value gives the
    unrounded figures, and any other gives what it prints.
    """
    models = _models_by_label(words)
    by_heading = list(zip(table.header[1:], cells, strict=True))
    observed = [(heading, cell) for heading, cell in by_heading if cell.finding or heading in models]
    observed = observed or [(heading, cell) for heading, cell in by_heading if _PRINTED.fullmatch(cell.text)]
    observed = observed or by_heading[:1]
    headings = {heading for heading, _ in observed}
    described = {
        f"{heading} (as printed)": " ".join(filter(None, [cell.text, cell.verdict, *cell.notes]))
        for heading, cell in by_heading
        if heading not in headings and cell.text != "–"
    }
    shared = _subject(table, label, cells, words) | {"label": _UNIT_IN_LABEL.sub("", label)}
    for heading, cell in observed:
        if cell.text == "–" and not cell.finding:
            continue
        record = shared | {"model": models.get(heading, shared["model"]), "verdict": cell.verdict}
        if cell.finding and _shows_value(cell, cell.finding):
            record |= _address(cell.finding, table) | _figures(cell.finding, words)
        else:
            value, unit = _parsed(cell.text, table.unit)
            record |= _address(cell.finding, table) if cell.finding else {}
            record |= {"metric": heading, "value": value, "unit": unit, "note": "; ".join(cell.notes)}
            if table.column_variable:
                record |= {"metric": table.measure, table.header[0]: label, table.column_variable: heading}
            elif heading in models:
                record["metric"] = table.measure or table.header[0]
        yield record | described


def _wide_record(table: Table, label: str, cells: list[Entry], words: Words | None) -> Record:
    """Return a row with the page's own columns. A percentage becomes a proportion.

    The row's domain, class and model come first, where known. A number with another unit stays text.
    """
    record = {name: value for name, value in _subject(table, label, cells, words).items() if value}
    record[table.header[0]] = label
    for heading, cell in zip(table.header[1:], cells, strict=True):
        value, unit = _parsed(cell.text, "")
        if unit == "percent" and isinstance(value, int | float):
            record[heading] = round(value / 100, 10)
        else:
            record[heading] = cell.text if unit else value
    return record


def _subject(table: Table, label: str, cells: list[Entry], words: Words | None) -> Record:
    """Return the domain, class and model that a whole row is about, each None if it is about several.

    The model is the table's, or else the one that `label` names, or else the one that the cells' findings
    share, or else the domain's only model. Without `words`, only the table's model is known, and there is no
    class.
    """
    if words is None:
        return {"domain": None, "model": table.model}
    models = words.domain.models
    of_findings = {cell.source.model for cell in cells if cell.source}
    model = table.model or _models_by_label(words).get(label)
    if model is None and len(of_findings) == 1:
        model = of_findings.pop()
    elif model is None and len(models) == 1:
        model = models[0].name
    output = None if words.whole is words else words.domain.outcome.positive
    return {"domain": words.domain.name, "model": model, "class": output}


def _shows_value(cell: Entry, finding: Finding) -> bool:
    """Whether the cell prints the finding's own value, and not one of its details.

    The sign, a factor of 100 and a difference of one in the last digit are ignored. It is also true if the
    text is not a single number, or the finding has no value.
    """
    printed = _PRINTED.fullmatch(cell.text)
    if not printed or finding.value is None:
        return True
    number = float(printed["number"].replace("−", "-").replace(",", ""))
    last_digit = 10.0 ** -len(printed["number"].partition(".")[2])
    return any(abs(abs(number) - abs(scale * finding.value)) <= last_digit for scale in (1, 100))


def _address(finding: Finding, table: Table) -> Record:
    """Return what the finding is about, under the names of COLUMNS.

    The keys are model, class, case, reference_group, feature, group and at. The model defaults to the
    table's.
    """
    return {
        "model": finding.model or table.model,
        "class": finding.output,
        "case": finding.row,
        "reference_group": getattr(finding.detail, "reference", None),
        **{name: getattr(finding, name) for name in ("feature", "group", "at")},
    }


def _figures(finding: Finding, words: Words | None) -> Record:
    """Return the finding's metric, unit and unrounded figures, under the names of COLUMNS.

    The record also has a `note`, which is "withheld" or empty.
    """
    figures = {name: getattr(finding, name) for name in ("metric", *FIGURES)}
    return figures | {"unit": unit_of(finding, words), "note": "withheld" if finding.withheld else ""}


def _models_by_label(words: Words | None) -> dict[str, str]:
    """Return the names of the domain's models and baselines, by their labels."""
    cards = words.domain.baselines + words.domain.models if words else []
    return {card.label: card.name for card in cards}


def _parsed(text: str, usual_unit: str) -> tuple[object, str]:
    """Return a printed number and its unit, by default `usual_unit`; or else the text and "".

    A percentage keeps its printed size, with the unit "percent". A dash gives two empty strings.
    """
    printed = _PRINTED.fullmatch(text)
    if not printed:
        return "" if text == "–" else text, ""
    digits = printed["number"].replace("−", "-").replace(",", "")
    unit = "percent" if printed["unit"] == "%" else (printed["unit"] or usual_unit).strip()
    return float(digits) if "." in digits else int(digits), unit
