"""Running the checks in dependency order, and formatting their findings."""

import textwrap
from collections.abc import Iterator, Sequence

from nwd_installer.doctor import client_entries, deployment, live_checks
from nwd_installer.doctor.finding import Finding
from nwd_installer.layout import Layout
from nwd_installer.plugins import find_served_installations
from nwd_installer.state import read_installed


def run_checks(layout: Layout, probe_target: live_checks.TargetProbe) -> Iterator[Finding]:
    """Yield the findings for the installation at `layout`. `probe_target` checks each running host."""
    installed = read_installed(layout)
    installations = find_served_installations(installed)
    yield deployment.check_settings()
    yield from deployment.check_registry(installations)
    if installed:
        yield from deployment.check_runtime(layout, installed)
    yield from deployment.check_bundle(layout, installed, installations)
    yield from client_entries.check_clients(layout, installations)
    yield from live_checks.check_running(probe_target, has_navisworks=bool(installations))


def format_finding(finding: Finding) -> str:
    """Return `finding` as one line of the report."""
    state = "BROKEN" if finding.state == "broken" else finding.state
    advice = f" {finding.fix}" if finding.state == "note" else ""
    return f"{state:<7}{finding.component:<11} {finding.text}{advice}"


def format_conclusion(findings: Sequence[Finding]) -> str:
    """Return the summary of `findings`. Only the first failure gets a fix, because it often causes the others."""
    first = next((finding for finding in findings if finding.state == "broken"), None)
    if first is None:
        return "No link is broken."
    log = f"{textwrap.indent(first.log, '    ')}\n" if first.log else ""
    return f"First broken link: {first.component}. {first.text}\n{log}Fix: {first.fix}"
