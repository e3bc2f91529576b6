"""Runs every federation check and tabulates the findings."""

from collections import Counter
from dataclasses import field
from typing import get_args

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.audit.federation.coordinates import (
    check_context_offsets,
    check_reference_systems,
    check_shared_sites,
)
from nwd_gateway.features.audit.federation.duplicates import check_duplicates
from nwd_gateway.features.audit.federation.files import check_files, check_meshes
from nwd_gateway.features.audit.federation.findings import Federation, Finding, Severity
from nwd_gateway.features.audit.federation.placement import check_movement, check_placement
from nwd_gateway.features.audit.federation.saved_items import check_saved_items
from nwd_gateway.model.index.model import Items, Model

_CHECKS = (
    check_files,
    check_duplicates,
    check_reference_systems,
    check_context_offsets,
    check_shared_sites,
    check_movement,
    check_placement,
    check_meshes,
    check_saved_items,
)
_COLUMNS = ("severity", "check", "finding", "what_to_do", "handle")


class FederationReport(Result):
    """The overall verdict and one page of findings."""

    fit: bool
    summary: str
    findings: TablePage = field(metadata=INLINE)


def check_federation(model: Model, page: Page) -> FederationReport:
    """Run every check on `model`, and return `page` of the findings in descending severity."""
    federation = Federation(model)
    findings = [finding for check in _CHECKS for finding in check(federation)]
    findings.sort(key=lambda finding: get_args(Severity).index(finding.severity))
    counts = Counter(finding.severity for finding in findings)
    is_fit = not (counts["error"] or counts["warning"])
    verdict = "Fit for coordination" if is_fit else f"{counts['error']} error(s) and {counts['warning']} warning(s)"
    summary = f"{verdict}: {len(federation.files)} model(s), {len(federation.elements)} elements."
    rows = [_build_row(federation, finding) for finding in findings[page.get_slice(len(findings))]]
    return FederationReport(fit=is_fit, summary=summary, findings=page.build_table(_COLUMNS, rows, len(findings)))


def _build_row(federation: Federation, finding: Finding) -> Row:
    subject = finding.subject
    handle = subject if isinstance(subject, str) else federation.model.create_handle(Items(federation.index, subject))
    return finding.severity, finding.check, finding.text, finding.advice, handle
