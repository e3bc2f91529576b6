"""Converts the findings of an IDS check to failures, for reports and views."""

from collections import Counter

from nwd_gateway.features.audit.ids.outcomes import IdsCheck
from nwd_gateway.features.check_failures import Failure, hash_identities
from nwd_host.contract.ids import Finding


def build_ids_failures(check: IdsCheck) -> list[Failure]:
    """Return a failure for each failed entity of `check`, and for each required specification that applies to none."""
    failures, name_counts = [], Counter[str]()
    for outcome in check.outcomes:
        name = " ".join(outcome.specification.name.split())
        name_counts[name.casefold()] += 1
        rule = name if (count := name_counts[name.casefold()]) == 1 else f"{name} ({count})"
        findings = outcome.list_failures()
        if not findings and (summary := outcome.summarize()).status == "fail":
            findings = [Finding("", "", "", "no applicable entity", summary.reasons)]
        keys = hash_identities(f"IDS {rule}", (finding.guid or finding.name for finding in findings))
        for key, finding in zip(keys, findings, strict=True):
            label = finding.name or finding.ifc_class
            # No element identifies an entity outside the tree.
            subject = "" if finding.key else " ".join(filter(None, (finding.ifc_class, finding.guid)))
            description = ": ".join(filter(None, (subject, "; ".join(finding.reasons))))
            failures.append(Failure(key, "IDS", rule, finding.key, label, description))
    return failures
