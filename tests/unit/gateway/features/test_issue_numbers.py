"""The issue numbers of a test that was copied in Clash Detective."""

from types import SimpleNamespace

from nwd_gateway.features.clash.groups.issue_numbers import IssueRegistry, find_source_tests
from nwd_gateway.features.clash.results.partition import get_current_partition
from nwd_gateway.features.clash.results.records import NO_POINT, Clash, Element, Group, ResultSet
from nwd_host.contract.clash import EditClashResults


def create_results(test_id, note=""):
    group = Group(f"{test_id} group", "Riser", issue=1)
    clash = Clash(f"{test_id} clash", test_id, "Clash1", "new", 0, NO_POINT, Element(), Element(), group=group)
    return ResultSet(SimpleNamespace(id=test_id, note=note), [clash])


def test_a_copy_of_a_test_gets_new_numbers():
    source = create_results("source")
    (edit,) = IssueRegistry([source.test], [source]).add_notes([EditClashResults(test="source")])
    source, copy = (create_results(test_id, edit.test_note) for test_id in ("source", "copy"))
    tests = [copy.test, source.test]
    assert find_source_tests(tests, [source.test]) == []
    assert find_source_tests(tests, [copy.test]) == [source.test]
    registry, partition = IssueRegistry(tests, [source, copy]), get_current_partition(copy.clashes)
    registry.carry_numbers("copy", partition)
    registry.assign_number(partition, 0)
    assert partition.groups[0].issue == 2
