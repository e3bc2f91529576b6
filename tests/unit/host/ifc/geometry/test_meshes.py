"""The meshing service: lazy meshing, caching, prefetching and recovery from kernel failures."""

import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from nwd_host.common.errors import NwdError
from nwd_host.ifc.geometry import meshes, worker_process
from nwd_host.ifc.geometry.meshes import KERNEL_FAILURE_REASON, get_meshes
from nwd_host.ifc.geometry.worker_process import mesh_worker
from nwd_host.ifc.model import IfcModel
from tests.support.clash_models import GRAY, write_bars
from tests.support.harness import require_shared_file, start_gateway
from tests.support.polling import wait_until
from tests.unit.host.ifc.geometry.shape_builder import ShapeBuilder


@pytest.fixture(scope="module", autouse=True)
def stop_worker_afterwards():
    yield
    mesh_worker.stop()


def write_beam_model(directory, start=0.0, lengths=(1, 2, 2)):
    solids = [Solid((start, start + index, 0), "x", length, 0.2, 0.4, GRAY) for index, length in enumerate(lengths)]
    return write_bars(
        directory / "bars.ifc", {f"Bar {index}": ("IfcBeam", solid) for index, solid in enumerate(solids)}
    )


def get_named_outcomes(model, *names):
    """Return the meshes and failure reasons of the elements `names`, or of all elements, by name."""
    names_by_position = {position: entity.Name for position, entity in enumerate(model.tree.entities) if position}
    outcomes = get_meshes(
        model, [position for position, name in names_by_position.items() if not names or name in names]
    )
    return {names_by_position[position]: outcome for position, outcome in (outcomes.meshes | outcomes.missing).items()}


@pytest.fixture
def request_sizes(monkeypatch):
    """The product count of each request to the worker."""
    counts, request_meshes = [], mesh_worker.request_meshes

    def record_request(request):
        counts.append(len(request.recipes))
        return request_meshes(request)

    monkeypatch.setattr(mesh_worker, "request_meshes", record_request)
    return counts


@pytest.fixture
def inject_fault(monkeypatch):
    def inject(*fault):
        mesh_worker.stop()
        script = Path(__file__).with_name("faulty_worker.py")
        monkeypatch.setattr(worker_process, "COMMAND", [sys.executable, "-P", str(script), *fault])

    yield inject
    mesh_worker.stop()


def test_only_requested_elements_are_meshed_and_only_once(tmp_path, request_sizes):
    path = write_beam_model(tmp_path)
    model = IfcModel(path)
    assert get_named_outcomes(model, "Bar 0")["Bar 0"].box == pytest.approx([0, -0.1, -0.2, 1, 0.1, 0.2])
    outcomes = get_named_outcomes(model)
    assert outcomes["Bar 1"].shape is outcomes["Bar 2"].shape
    assert outcomes["Bar 2"].box == pytest.approx([0, 1.9, -0.2, 2, 2.1, 0.2])
    from_cache = get_named_outcomes(IfcModel(path.rename(tmp_path / "renamed.ifc")))
    assert (from_cache["Bar 2"].compute_world_vertices() == outcomes["Bar 2"].compute_world_vertices()).all()
    assert request_sizes == [1, 2]


def test_a_damaged_cache_is_meshed_again(tmp_path, home):
    get_named_outcomes(IfcModel(path := write_beam_model(tmp_path)))
    (part,) = (home / "cache/meshes").iterdir()
    part.write_bytes(part.read_bytes()[:700])
    assert get_named_outcomes(IfcModel(path))["Bar 1"].box[3] == pytest.approx(2)
    assert not part.exists()


def test_the_cache_drops_its_oldest_parts_to_stay_under_the_size_limit(tmp_path, home, monkeypatch):
    monkeypatch.setenv("NWD_MCP_MESH_CACHE_MB", "1")
    (directory := home / "cache/meshes").mkdir(parents=True)
    (directory / "old.npz").write_bytes(bytes(1024**2))
    get_named_outcomes(IfcModel(write_beam_model(tmp_path)))
    assert [part.name == "old.npz" for part in directory.iterdir()] == [False]
    monkeypatch.setenv("NWD_MCP_MESH_CACHE_MB", "0")
    assert len(get_named_outcomes(IfcModel(write_beam_model(tmp_path, 5)))) == 3
    assert not list(directory.iterdir())


def test_meshes_follow_the_model_in_memory_not_the_file_on_disk(tmp_path):
    model = IfcModel(write_beam_model(tmp_path, 7))
    write_beam_model(tmp_path, lengths=(9, 9, 9, 9))
    assert get_named_outcomes(model)["Bar 0"].box[3] == pytest.approx(8)
    before = model.version
    model.file.by_type("IfcExtrudedAreaSolid")[0].Depth = 4.0
    model.commit_edits()
    assert get_named_outcomes(model)["Bar 0"].box[3] == pytest.approx(11)
    model.restore_version(before)
    assert get_named_outcomes(model)["Bar 0"].box[3] == pytest.approx(8)


def test_far_from_the_origin_a_mesh_is_exact_to_a_micrometer(tmp_path):
    box = get_named_outcomes(IfcModel(write_beam_model(tmp_path, 5_800_000.123)))["Bar 2"].box
    assert box - [5_800_000, 5_800_000, 0] * 2 == pytest.approx([0.123, 2.023, -0.2, 2.123, 2.223, 0.2], abs=1e-6)


def test_a_read_in_slices_takes_a_logarithmic_number_of_requests(tmp_path, request_sizes):
    model = IfcModel(write_beam_model(tmp_path, lengths=range(1, 65)))
    assert [get_named_outcomes(model, f"Bar {index}")[f"Bar {index}"].box[3] for index in range(64)] == list(
        range(1, 65)
    )
    assert sum(request_sizes) == 64 and len(request_sizes) < 10


def test_the_world_transform_applies_to_meshes_but_not_to_the_cache(tmp_path, request_sizes):
    model = IfcModel(path := write_beam_model(tmp_path))
    model.to_world = np.array([(0.0, -1, 0, 10), (1, 0, 0, 0), (0, 0, 1, 5), (0, 0, 0, 1)])
    mesh = get_named_outcomes(model)["Bar 2"]
    assert mesh.box == pytest.approx([7.9, 0, 4.8, 8.1, 2, 5.2])
    assert mesh.compute_world_vertices().min(axis=0) == pytest.approx(mesh.box[:3])
    assert get_named_outcomes(model)["Bar 2"] is mesh
    model.to_world = None
    for unmoved in (model, IfcModel(path)):
        assert get_named_outcomes(unmoved)["Bar 2"].box == pytest.approx([0, 1.9, -0.2, 2, 2.1, 0.2])
    assert request_sizes == [3]


@pytest.mark.parametrize("fault", ["abort", "hang"])
def test_a_failing_kernel_falls_back_to_open_cascade(tmp_path, inject_fault, request_sizes, monkeypatch, fault):
    inject_fault(fault, "ifclite")
    monkeypatch.setattr(meshes, "FAST_TIMEOUT_S", 0.5)
    wall = ShapeBuilder(tmp_path)
    wall.body.Items = [wall.create_tetrahedron()]
    assert wall.compute_mesh().box == pytest.approx([0, 0, 0, 1, 1, 1])
    assert request_sizes == [1, 1]


def get_bar_id(model, name):
    return next(str(beam.id()) for beam in model.file.by_type("IfcBeam") if beam.Name == name)


def test_an_element_that_crashes_every_kernel_is_reported_and_the_others_are_meshed(tmp_path, inject_fault):
    model = IfcModel(write_beam_model(tmp_path))
    inject_fault("abort", get_bar_id(model, "Bar 1"))
    outcomes = get_named_outcomes(model)
    assert outcomes["Bar 1"] == KERNEL_FAILURE_REASON
    assert (outcomes["Bar 0"].box[3], outcomes["Bar 2"].box[3]) == pytest.approx((1, 2))


def test_a_worker_that_exits_while_starting_raises_an_error(tmp_path, monkeypatch):
    mesh_worker.stop()
    monkeypatch.setattr(worker_process, "COMMAND", [sys.executable, "-c", "raise SystemExit(1)"])
    with pytest.raises(NwdError, match="meshing process"):
        get_named_outcomes(IfcModel(write_beam_model(tmp_path)))


def test_cancelling_ends_a_worker_that_hangs(tmp_path, inject_fault, monkeypatch):
    model = IfcModel(write_beam_model(tmp_path))
    inject_fault("hang", get_bar_id(model, "Bar 1"))
    get_named_outcomes(model, "Bar 0")
    (worker,) = [process for process in psutil.Process().children() if "faulty_worker" in " ".join(process.cmdline())]
    checks = iter(range(100))

    def cancel_after_five_checks():
        if next(checks) > 4:
            raise NwdError("CANCELLED", "The work was cancelled.")

    monkeypatch.setattr(worker_process, "raise_if_cancelled", cancel_after_five_checks)
    with pytest.raises(NwdError, match="cancelled"):
        get_named_outcomes(model)
    assert not worker.is_running()


def test_a_killed_host_leaves_no_worker(tmp_path, home):
    def list_workers():
        return {process for process in psutil.Process().children(recursive=True) if _is_worker(process)}

    existing_workers = list_workers()
    with start_gateway(home) as agent:
        agent.call("open_file", path=str(write_beam_model(tmp_path)))
        agent.call("set_view")
        (worker,) = list_workers() - existing_workers
        worker.parent().kill()
        wait_until(lambda: not _is_worker(worker))


def _is_worker(process):
    try:
        return "nwd_host.ifc.geometry.worker" in process.cmdline()
    except psutil.Error:
        return False


def test_clipped_walls_end_under_their_roof():
    model = IfcModel(require_shared_file("data/ifc/fzk-haus-archicad20.ifczip"))
    eaves = get_meshes(model, [model.tree.by_entity_id[67536]]).meshes.popitem()[1]
    assert np.ptp(eaves.compute_world_vertices()[:, 2]) == pytest.approx(0.673, abs=0.002)


def test_elements_whose_name_is_an_asterisk_are_meshed():
    model = IfcModel(require_shared_file("data/ifc/renga-house-cyrillic.ifczip"))
    slabs = [model.tree.by_entity_id[slab.id()] for slab in model.file.by_type("IfcSlab")]
    assert len(get_meshes(model, slabs).meshes) == 13


def test_a_prefetched_model_needs_no_further_request(tmp_path, request_sizes):
    models = []
    for start in (0, 10):
        (tmp_path / str(start)).mkdir()
        models.append(IfcModel(write_beam_model(tmp_path / str(start), start)))
        meshes.prefetch_meshes(models[-1])
    assert [get_named_outcomes(model)["Bar 2"].box[3] for model in reversed(models)] == [12, 2]
    assert request_sizes == []


def test_a_prefetch_that_crashes_falls_back_to_open_cascade(tmp_path, inject_fault):
    inject_fault("abort", "ifclite")
    wall = ShapeBuilder(tmp_path)
    wall.body.Items = [wall.create_tetrahedron()]
    meshes.prefetch_meshes(model := wall.load_model())
    assert get_named_outcomes(model)["Wall"].box == pytest.approx([0, 0, 0, 1, 1, 1])


def test_a_prefetch_that_hangs_falls_back_to_open_cascade(tmp_path, inject_fault, monkeypatch):
    inject_fault("hang", "ifclite")
    monkeypatch.setattr(meshes, "FAST_TIMEOUT_S", 0.5)
    wall = ShapeBuilder(tmp_path)
    wall.body.Items = [wall.create_tetrahedron()]
    meshes.prefetch_meshes(model := wall.load_model())
    assert get_named_outcomes(model)["Wall"].box == pytest.approx([0, 0, 0, 1, 1, 1])


def test_a_prefetch_covers_scaled_solids_and_omits_unused_ones(tmp_path, request_sizes):
    wall = ShapeBuilder(tmp_path)
    wall.create_tetrahedron((50, 0, 0))
    origin = wall.file.createIfcCartesianPoint((0.0, 0.0, 0.0))
    operator = wall.file.createIfcCartesianTransformationOperator3D(None, None, origin, 3.0)
    wall.body.Items = [
        wall.create_tetrahedron((-1, 0, 0)),
        wall.create_mapped_item([wall.create_tetrahedron()], operator),
    ]
    meshes.prefetch_meshes(model := wall.load_model())
    assert get_named_outcomes(model)["Wall"].box == pytest.approx([-1, 0, 0, 3, 3, 3])
    assert request_sizes == []


def test_a_prefetch_that_is_cancelled_during_planning_blocks_no_later_request(tmp_path, monkeypatch):
    def raise_cancelled():
        raise NwdError("CANCELLED", "The work was cancelled.")

    model = IfcModel(write_beam_model(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(meshes, "raise_if_cancelled", raise_cancelled)
        meshes.prefetch_meshes(model)
    assert get_named_outcomes(model)["Bar 2"].box[3] == 2
