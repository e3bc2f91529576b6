import pytest

from nwd_gateway.features.clash.xml_report_reader import read_report
from nwd_host.common.errors import NwdError
from tests.support.harness import require_shared_file

REPORTS = {
    # groups, results, and the first result's distance and x in metres
    "report-2015-french-groups-large.xml": (53, 69, -0.019, 1331.598),
    "report-2015-french-groups-small.xml": (11, 13, -0.016, 1619.336),
    "report-2015-paths-and-rules.xml": (0, 60, -0.27 * 0.3048, 31.46 * 0.3048),
    "report-2015-structure-vs-mep.xml": (0, 54, -1.54 * 0.3048, 20.2 * 0.3048),
    "report-2016-group-headers-only.xml": (14, 14, -0.194 * 0.3048, 17.077 * 0.3048),
    "report-2025-russian-excerpt.xml": (0, 1, -0.132, 0),
}


def read_first_result(name):
    return read_report(require_shared_file(f"data/navisworks-xml/{name}"))[0].clashes[0]


@pytest.mark.parametrize("name", REPORTS)
def test_real_reports_have_their_counts_and_units(name):
    (test,) = read_report(require_shared_file(f"data/navisworks-xml/{name}"))
    groups, first = {clash.group.id for clash in test.clashes if clash.group}, test.clashes[0]
    assert (len(groups), len(test.clashes), first.distance, first.point[0]) == pytest.approx(REPORTS[name])
    assert len(groups | {clash.id for clash in test.clashes}) == len(groups) + len(test.clashes)


def test_an_element_is_named_from_its_revit_path_not_its_material():
    clash = read_first_result("report-2015-paths-and-rules.xml")
    assert (clash.grid, clash.level) == ("B-2", "Level 2")
    assert clash.a[:5] == ("W-Wide Flange", "Structural Framing", "", "129743", "Struct_2014_Grid Update 3.nwc")


def test_quick_properties_are_read_in_another_language():
    element = read_first_result("report-2025-russian-excerpt.xml").b
    assert (element.name, element.source_id, element.model) == (
        "(Н) СН-1.1 ГБ-200",
        "12645451",
        "AAAA-00_BB_CC_001.rvt",
    )


@pytest.mark.parametrize(
    ("units", "content", "expected_message"),
    [
        ("m", "", "not a clash report"),
        ("cubit", "<clashresults/>", "unknown unit"),
        ("", "<clashresults/>", "does not state its units"),
        ("m", '<clashresults><clashresult distance="nan"/></clashresults>', "not a number"),
        ("m", '<clashresults><clashresult status="maybe"/></clashresults>', "unknown status"),
        ("m", "<clashresults>", "not well-formed"),
    ],
)
def test_a_bad_report_is_refused_with_the_cause(tmp_path, units, content, expected_message):
    path = tmp_path / "report.xml"
    path.write_text(f'<exchange units="{units}"><clashtest name="T">{content}</clashtest></exchange>', "utf-8")
    with pytest.raises(NwdError, match=expected_message):
        read_report(path)
