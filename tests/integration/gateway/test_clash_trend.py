"""The trend and the causes that reports print."""

from contextlib import closing

from nwd_gateway.features.clash.history.causes import describe_issue_cause, find_causes
from nwd_gateway.features.clash.history.trend import compute_trend
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import flatten_clashes
from tests.fuzz.sample_session import SampleSession
from tests.support.clash_models import make_beam, make_duct, write_bars


def test_trend_and_causes_span_runs_and_reexports(home, tmp_path):
    def write_ducts(depths, seed="first"):
        ducts = {f"D{index}": make_duct(y=index - 1, depth=depth) for index, depth in enumerate(depths)}
        return str(write_bars(tmp_path / "services.ifc", ducts, seed))

    with closing((sample := SampleSession(tmp_path / "job", home)).session) as session:
        sample.call(
            "open_file", path=str(write_bars(tmp_path / "structure.ifc", {"B1": make_beam()})), discard_changes=True
        )
        sample.call("import_model", path=write_ducts([0.05, 0.05, -0.05]))
        sample.call("save_clash_test", name="Hard", a="model:structure", b="model:services")
        sample.call("save_clash_test", name="Once", a="model:structure", b="model:services")
        for name in ("Hard", "Once"):
            sample.call("run_clash_tests", tests=name)
        for depths, seed in (
            ([0.05, 0.05, 0.05], "first"),
            ([0.05, -0.05, 0.05], "first"),
            ([0.05, -0.05, 0.05], "second"),
        ):
            write_ducts(depths, seed)
            sample.call("update_models")
            sample.call("run_clash_tests", tests="Hard")
        sample.call("update_clashes", test="Hard", status="approved")

        model = session.read_model()
        tests = loader.read_tests(model)
        # open, approved, new, reopened, fixed, vanished. The test Once adds its two open clashes to every point.
        expected = [(4, 0, 4, 0, 0, 0), (5, 0, 1, 0, 0, 0), (4, 0, 0, 0, 1, 0), (2, 2, 0, 0, 0, 0)]
        assert [point[1:] for point in compute_trend(model, tests)] == expected
        assert [point[1:] for point in compute_trend(model, tests, 2)] == expected[2:]
        causes = find_causes(model, flatten_clashes(loader.load_named_results(model, ["Hard"])))
        assert len(causes) == 1
        assert describe_issue_cause(causes.values()) == "duct segment D2, raised 100 mm"
