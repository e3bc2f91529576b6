"""Writes the IDS report as an HTML page or a workbook in the spill directory."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple

from nwd_gateway.core.results import Result
from nwd_gateway.features.audit.ids.outcomes import IdsCheck, SpecificationOutcome, SpecificationSummary
from nwd_gateway.formats.pages.renderer import write_html_page
from nwd_gateway.formats.tables.writer import add_sheet, create_workbook
from nwd_gateway.storage.spill import create_spill_path, write_spill_atomically
from nwd_host.contract.document import DocumentInfo

_MAX_HTML_FINDINGS = 200
_FINDING_COLUMNS = ("specification", "verdict", "model", "class", "name", "guid", "reasons")


class IdsReportFile(Result):
    """The path of a written report."""

    report: str


class _FindingRow(NamedTuple):
    specification: str
    verdict: str
    model: str
    ifc_class: str
    name: str
    guid: str
    reasons: str


def write_ids_report(
    document: DocumentInfo, title: str, check: IdsCheck, file_format: Literal["html", "xlsx"]
) -> IdsReportFile:
    """Write `check` of `document` in `file_format`. `title` is the heading of the HTML page."""
    summaries = [outcome.summarize() for outcome in check.outcomes]
    findings = [_iterate_findings(document, outcome) for outcome in check.outcomes]
    path = create_spill_path("ids-report", f".{file_format}")
    with write_spill_atomically(path) as temporary_path:
        if file_format == "xlsx":
            with create_workbook(temporary_path, streaming=True) as workbook:
                summary_rows = ((*summary[:-1], "; ".join(summary.reasons)) for summary in summaries)
                add_sheet(workbook, "Specifications", SpecificationSummary._fields, summary_rows)
                add_sheet(workbook, "Findings", _FINDING_COLUMNS, (row for rows in findings for row in rows))
                add_sheet(workbook, "Models", ("model", "judged by"), check.methods.items())
        else:
            write_html_page(
                temporary_path,
                "ids_report.html",
                rows=summaries,
                findings_by_row=[list(islice(rows, _MAX_HTML_FINDINGS)) for rows in findings],
                title=title,
                document=document.title,
                written=datetime.now(),
                methods=check.methods,
            )
    return IdsReportFile(report=str(path))


def _iterate_findings(document: DocumentInfo, outcome: SpecificationOutcome) -> Iterator[_FindingRow]:
    for verdict in ("fail", "not_checkable"):
        for model_index, verdicts in outcome.by_model.items():
            for finding in verdicts.failed if verdict == "fail" else verdicts.not_checkable:
                yield _FindingRow(
                    outcome.specification.name,
                    verdict,
                    document.models[model_index].name,
                    finding.ifc_class,
                    finding.name,
                    finding.guid,
                    "; ".join(finding.reasons),
                )
