import pytest

from nwd_gateway.features.clash.results.records import Clash, Element, Group
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline, parse_export_baseline
from nwd_gateway.features.clash_reports.issues import Issue
from nwd_gateway.features.clash_reports.response_merge import ReviewResponse, merge_responses
from nwd_gateway.features.clash_reports.review_text import find_added_comments, format_comment_history, parse_status
from nwd_gateway.features.clash_reports.tracker import split_by_assignee
from nwd_gateway.formats.tables.writer import XLSX_TEXT_LIMIT
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Comment

GROUP = Group("99999999-9999", "Level 1")


def make_clash(index, status="new", distance=-0.02, **fields):
    return Clash(f"{index:08}-0000", "t", "", status, distance, (0, 0, 0), Element(), Element(), group=GROUP, **fields)


def make_response(exported, **fields):
    issue = Issue(exported)
    return ReviewResponse(
        "Line 5", issue.key, parse_export_baseline(ExportBaseline.from_issue(issue, issue.key).to_uri()), **fields
    )


def merge_statuses(current, *responses, prefer=None):
    merge = merge_responses(current, responses, prefer)
    return [merge.get_clash(clash.id).status for clash in current], len(merge.conflicts)


def test_a_clash_that_joined_the_group_later_is_not_approved():
    assert merge_statuses([make_clash(1), make_clash(2)], make_response([make_clash(1)], status="Approved")) == (
        ["approved", "new"],
        0,
    )


def test_a_clash_that_grew_is_a_conflict_when_approved():
    assert merge_statuses([make_clash(1, distance=-0.2)], make_response([make_clash(1)], status="Approved")) == (
        ["new"],
        1,
    )


def test_depths_from_different_engines_are_not_compared():
    current = [make_clash(1, distance=-0.2, engine=1)]
    assert merge_statuses(current, make_response([make_clash(1)], status="Approved")) == (["approved"], 0)
    assert merge_statuses(current, make_response([make_clash(1, engine=1)], status="Approved")) == (["new"], 1)


@pytest.mark.parametrize(("version", "distance"), [(1, 0), (2, None)])
def test_an_omitted_distance_is_zero_only_in_a_version_1_baseline(version, distance):
    assert parse_export_baseline(f"nwd-mcp:issue?v={version}&key=a&status=new&clashes=a").distance == distance


def test_members_with_a_later_status_keep_it():
    members = [make_clash(1), make_clash(2, "approved"), make_clash(3, "resolved")]
    assert merge_statuses(members, make_response(members, status="Reviewed")) == (
        ["reviewed", "approved", "resolved"],
        0,
    )


def test_an_unedited_row_does_not_revert_later_changes():
    assert merge_statuses([make_clash(1, "resolved")], make_response([make_clash(1)], status="New"), prefer="file") == (
        ["resolved"],
        0,
    )


def test_two_rows_that_disagree_conflict():
    first, second = (make_response([make_clash(1)], status=status) for status in ("Approved", "Resolved"))
    assert merge_statuses([make_clash(1)], first, second)[1] == 1


def test_a_cleared_cell_clears_only_where_the_baseline_shows_that_it_was_filled():
    stored = [make_clash(1, assignee="Ana & Bo+Co")]
    with_baseline = merge_responses(stored, [make_response(stored, assignee="")], None)
    without = merge_responses(stored, [ReviewResponse("Line 5", stored[0].key, assignee="")], None)
    assert (with_baseline.get_clash(stored[0].id).assignee, with_baseline.conflicts, without.updates) == ("", [], [])


@pytest.mark.parametrize(
    ("text", "previous", "expected"),
    [
        ("Open", "reviewed", "reviewed"),
        ("Open", "approved", "active"),
        ("CLOSED", "approved", "approved"),
        ("aproved", "new", "approved"),
        ("In progress", "new", "active"),
        ("not approved", "new", None),
        ("inactive", "new", None),
        ("approved?", "new", None),
    ],
)
def test_status_synonyms_and_typos(text, previous, expected):
    assert parse_status(text, previous) == expected


def test_only_text_added_to_a_history_is_returned():
    exported = [Comment("[A] two\nlines", "Ana [MEP]", "2027-03-01T10:00:00"), Comment("x" * 5000), Comment("ok")]
    redated = [comment._replace(date="2027-04-01") for comment in exported]
    assert find_added_comments(format_comment_history(exported), redated) == []
    assert find_added_comments(format_comment_history(exported) + " agreed\r\nok, moved", redated) == [
        "agreed",
        "ok, moved",
    ]


def test_every_baseline_of_a_huge_group_fits_its_cell():
    parts = split_by_assignee([Issue([make_clash(index, assignee="Ж" * 200) for index in range(4500)])])
    assert sum(len(part.clashes) for part in parts) == 4500
    assert max(len(ExportBaseline.from_issue(part, part.key).to_uri()) for part in parts) < XLSX_TEXT_LIMIT


def test_the_baseline_uri_is_stable():
    clash = make_clash(1, assignee="Ana & Bo", priority=2, due="2027-05-01", engine=1, comments=(Comment("a"),))
    assert ExportBaseline.from_issue(Issue([clash]), "k").to_uri() == (
        "nwd-mcp:issue?v=2&key=k&status=new&assignee=Ana%20%26%20Bo&priority=2&due=2027-05-01&distance=-0.02"
        "&clashes=000000010000&engine=1&comments=e8b7be43"
    )


def test_a_newer_baseline_is_rejected():
    with pytest.raises(NwdError, match="newer") as raised:
        parse_export_baseline("nwd-mcp:issue?v=4")
    assert raised.value.code == "INVALID_FILE"
