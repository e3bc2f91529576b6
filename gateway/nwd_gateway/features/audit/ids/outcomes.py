"""Aggregates the verdicts of all models into a status for each specification."""

from collections import Counter
from dataclasses import field
from typing import NamedTuple

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.audit.ids.index_evaluator import covers_applicability
from nwd_gateway.model.index.model import Model
from nwd_host.contract.ids import Finding, Specification, Verdicts

_MAX_REASONS = 3


class SpecificationSummary(NamedTuple):
    """One table row. The field names are column names in replies and reports."""

    specification: str
    status: str
    applicable: int
    passed: int
    failed: int
    not_checkable: int
    reasons: list[str]


class SpecificationOutcome(NamedTuple):
    """The verdicts of one specification, by index in `DocumentInfo.models`."""

    specification: Specification
    by_model: dict[int, Verdicts]
    is_complete: bool
    """True if every model's IFC data was read, so that no match means that no entity is applicable."""

    def list_failures(self) -> list[Finding]:
        """Return the failed entities of all models."""
        return [finding for verdicts in self.by_model.values() for finding in verdicts.failed]

    def summarize(self) -> SpecificationSummary:
        """Return the status, the entity counts and the most frequent reasons."""
        failed = self.list_failures()
        unknown = [finding for verdicts in self.by_model.values() for finding in verdicts.not_checkable]
        passed_count = sum(verdicts.passed for verdicts in self.by_model.values())
        applicable_count = passed_count + len(failed) + len(unknown)
        if failed or unknown:
            status, reasons = "fail" if failed else "not_checkable", _count_reasons(failed) + _count_reasons(unknown)
        elif not applicable_count and not self.is_complete:
            status = "not_checkable"
            reasons = ["Nothing in the tree is applicable; types and groups show only in the IFC file"]
        elif not self.is_complete and not covers_applicability(self.specification):
            status = "not_checkable"
            reasons = ["All in the tree pass; it may also apply to types, groups or openings in the IFC file"]
        elif not applicable_count and self.specification.usage == "required":
            status, reasons = "fail", ["The specification requires at least one applicable entity, and there is none"]
        else:
            status, reasons = "pass", []
        return SpecificationSummary(
            self.specification.name, status, applicable_count, passed_count, len(failed), len(unknown), reasons
        )


class IdsCheck(NamedTuple):
    """The outcome of each specification of an IDS file."""

    outcomes: list[SpecificationOutcome]
    methods: dict[str, str]
    """The evaluation method, by model name."""


class IdsTable(Result):
    """One page of specification summaries, with the number of specifications by status."""

    table: TablePage = field(metadata=INLINE)
    specifications: dict[str, int]
    judged_by: dict[str, str]


def tabulate_outcomes(model: Model, check: IdsCheck, page: Page) -> IdsTable:
    """Return `page` of the summaries of `check`, each with a handle for its failed items in `model`."""
    summaries = [outcome.summarize() for outcome in check.outcomes]
    rows: list[Row] = []
    for index in range(len(summaries))[page.get_slice(len(summaries))]:
        keys = [finding.key for finding in check.outcomes[index].list_failures() if finding.key]
        rows.append([*summaries[index], model.create_handle(model.get_items(keys)) if keys else None])
    return IdsTable(
        table=page.build_table([*SpecificationSummary._fields, "handle"], rows, len(summaries)),
        specifications=dict(Counter(summary.status for summary in summaries)),
        judged_by=check.methods,
    )


def _count_reasons(findings: list[Finding]) -> list[str]:
    counts = Counter(reason for finding in findings for reason in finding.reasons)
    return [f"{count}× {reason}" for reason, count in counts.most_common(_MAX_REASONS)]
