import pytest

from tests.standin import YEARS


@pytest.fixture
def host(navisworks_host):
    return navisworks_host


def run_csharp(agent, code, **arguments):
    return agent.call("send_code", code=code, language="csharp", **arguments)


def get_script_error(agent, code):
    error = agent.expect_error("send_code", code=code, language="csharp")
    assert error["code"] == "SCRIPT_ERROR"
    return error["message"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("var n = doc.Models.Count;\nreturn n * 21;", 42),
        ("var n = 0;\nforeach (var m in doc.Models) { n++; }\nn // the count; really", 2),
        ("doc.Models.Count;", 2),
        (
            'using System.Globalization;\nnew { a = 1.5m, b = new[] { ";}" }, c = Units.Feet }',
            {"a": 1.5, "b": [";}"], "c": "Feet"},
        ),
        (
            'new Dictionary<string, object> { { "p", new Point3D(1, 2, 3) }, { "d", new DateTime(2027, 1, 2) } }',
            {"p": [1, 2, 3], "d": "2027-01-02T00:00:00"},
        ),
        ("var all = new List<object>(); all.Add(all); all", ["<cycle>"]),
        ("Array.CreateInstance(typeof(int), new[] { 2 }, new[] { 1 })", [0, 0]),
    ],
)
def test_return_or_a_trailing_expression_is_the_result(agent, code, expected):
    assert run_csharp(agent, code)["result"] == expected


def test_console_output_is_captured_and_a_script_is_compiled_once(agent):
    assert run_csharp(agent, 'Console.WriteLine("größe")') == {"ok": True, "result": None, "stdout": "größe\n"}
    code = "GetType().Assembly.ManifestModule.ModuleVersionId.ToString() + GetType().GetHashCode()"
    assert (
        run_csharp(agent, code)["result"]
        == run_csharp(agent, code)["result"]
        != run_csharp(agent, code + " ")["result"]
    )


def test_items_convert_to_and_from_ids_and_a_failing_script_is_rolled_back(agent, host):
    door = agent.find_item_id("Door 2.B2")
    result = run_csharp(agent, f'new object[] {{ IdOf(items[0]), Item("{door}") }}', item_ids=door)["result"]
    assert (result[0], result[1]["id"], result[1]["name"]) == (door, door, "Door 2.B2")
    assert agent.expect_error("send_code", code='Item("zzzz-0")', language="csharp")["code"] == "STALE_ID"
    message = get_script_error(
        agent, f'doc.Models.SetHidden(new[] {{ Item("{door}") }}, true);\n\nthrow new IOException("no");'
    )
    assert message == "IOException at line 3: no"
    assert host.standin.run_command("document")["hidden"] == []


def test_compiler_errors_have_the_scripts_lines_and_the_language_is_csharp_5(agent):
    assert "at line 3" in get_script_error(agent, "using System.Xml;\nvar a = 1;\nvar b = missing;\nb")
    error = agent.expect_error("send_code", code='$"{doc.Title}"', language="csharp")
    assert "C# 5" in error["hint"]


def test_endless_output_and_an_own_transaction_are_refused(agent, host):
    assert "printed more than" in get_script_error(agent, "while (true) Console.WriteLine(new string('x', 1000));")
    assert "inside one already" in get_script_error(agent, 'doc.BeginTransaction("mine");')
    assert not host.standin.run_command("document")["in_transaction"]


def test_python_has_the_api_imported_and_dotnet_errors_have_no_stack(agent):
    assert agent.call("send_code", code="[Point3D(1, 2, 3), Application.ActiveDocument.Models.Count]")["result"] == [
        [1, 2, 3],
        2,
    ]
    message = agent.expect_error("send_code", code="\nSystem.Int32.Parse('x')")["message"]
    assert message.startswith("FormatException at line 2")
    assert "\n" not in message


def test_a_script_advances_the_revision_so_that_the_index_is_read_again(agent):
    door = agent.find_item_id("Door 2.B2")
    arguments = {
        "filters": [{"property": "Name", "operator": "equals", "value": "Door 2.B2"}],
        "within": "-99,-99,20,99,99,99",
    }
    translation_code = (
        "doc.Models.OverridePermanentTransform(items, Transform3D.CreateTranslation(new Vector3D(0, 0, 100)), false);"
    )
    assert agent.call("find_items", **arguments)["total"] == 0
    run_csharp(agent, translation_code + "doc.CurrentSelection.CopyFrom(items);", item_ids=door)
    assert agent.call("find_items", **arguments)["total"] == 1


def test_a_csharp_script_can_be_baked(agent):
    for name, times in (("a", 1), ("b", 2), ("c", 3)):
        run_csharp(agent, f'var echo = "{name}"; var times = {times};\nstring.Concat(Enumerable.Repeat(echo, times))')
    suggestion = next(
        row for row in agent.fetch_rows("list_bake_suggestions") if "Enumerable.Repeat" in row["template"]
    )
    agent.call("accept_bake_suggestion", id=suggestion["id"], name="echo")
    injection = '"); throw null; //'
    assert agent.call("run_baked_tool", name="echo", params={"echo": injection, "times": 2})["result"] == injection * 2


def test_scripts_run_in_simulate_which_has_no_clash_assembly(start_navisworks):
    agent = start_navisworks(YEARS[0], "Simulate").agent
    assert run_csharp(agent, "doc.IsClear")["result"] is True
    assert agent.call("send_code", code="Application.ActiveDocument.IsClear")["result"] is True
