"""The stand-in reproduces the reported pitfalls of the Navisworks API. Scripts call it through real pythonnet."""

import pytest

from tests.standin import scenes

PRELUDE = """
import threading
from Autodesk.Navisworks.Api import Application, Search, SearchCondition, VariantData
document = Application.ActiveDocument
root = document.Models.First.RootItem

def get_outcome(action):
    try:
        return str(action())
    except Exception as error:
        return type(error).__name__

def run_on_other_thread(action):
    outcomes = []
    thread = threading.Thread(target=lambda: outcomes.append(get_outcome(action)))
    thread.start()
    thread.join()
    return outcomes[0]

def count_matches(condition, scoped=True):
    search = Search()
    if scoped:
        search.Selection.SelectAll()
    search.SearchConditions.Add(condition)
    return search.FindAll(document, False).Count

has_property = SearchCondition.HasPropertyByDisplayName
"""


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("root.DisplayName", "tower.nwc"),
        ("run_on_other_thread(lambda: root.DisplayName)", "InvalidOperationException"),
        ("root.Children.First.Model", "None"),
        ("document.Units", "Feet"),
        ("VariantData.FromDoubleLength(1.0).ToDouble()", "NotSupportedException"),
        ("count_matches(has_property('Element', 'Id'))", "10"),
        ("count_matches(has_property('Element', 'Id'), scoped=False)", "0"),
        ("count_matches(has_property('element', 'id'))", "0"),
        ("count_matches(has_property('Element', 'Id').DisplayStringContains('1000'))", "0"),
        ("count_matches(has_property('Element', 'Id').Negate())", "1"),
    ],
)
def test_the_standin_reproduces_an_api_trap(navisworks_host, tmp_path, expression, expected):
    navisworks_host.standin.run_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 10))
    reply = navisworks_host.agent.call("send_code", code=f"{PRELUDE}\nget_outcome(lambda: {expression})")
    assert reply["result"] == expected
