import zipfile
from datetime import UTC, datetime

import pytest

from nwd_gateway.formats.bcf.reader import read_bcf
from nwd_host.common.errors import NwdError
from tests.support.harness import require_shared_file

TOPICS_AND_VIEWS = {
    "v1-schependomlaan-floor-check.bcfzip": (2, 2),
    "v2.0-schependomlaan-model-quality.bcfzip": (6, 6),
    "v2.1-extension-schema.bcf": (1, 0),
    "v2.1-minimum-information.bcf": (1, 0),
    "v2.1-thatopen-topics.bcf": (4, 4),
    "v3.0-component-selection.bcf": (1, 1),
    "v3.0-different-models-visible.bcf": (2, 2),
    "v3.0-due-date.bcf": (1, 0),
    "v3.0-labels.bcf": (1, 1),
    "v3.0-minimum-information.bcf": (1, 0),
    "v3.0-orthogonal-camera.bcf": (1, 1),
    "v3.0-perspective-camera.bcf": (1, 1),
}


def read_topic(name, guid_prefix=""):
    return next(
        topic for topic in read_bcf(require_shared_file(f"data/bcf/{name}")) if topic.guid.startswith(guid_prefix)
    )


@pytest.mark.parametrize("name", TOPICS_AND_VIEWS)
def test_topics_and_cameras_are_read_from_every_version(name):
    topics = read_bcf(require_shared_file(f"data/bcf/{name}"))
    assert (len(topics), sum(bool(view.camera) for topic in topics for view in topic.views)) == TOPICS_AND_VIEWS[name]
    assert all(topic.title for topic in topics)


def test_a_version_1_comment_has_its_author_and_timestamp():
    (comment,) = read_topic("v1-schependomlaan-floor-check.bcfzip", "5a5a").comments
    assert comment.text.startswith("#02 Sparingen")
    assert comment.author == "reviewer"
    assert comment.created.replace(microsecond=0) == datetime(2015, 3, 19, 14, 45, 13, tzinfo=UTC)


def test_components_are_read_in_the_layouts_before_and_since_version_2_1():
    (old,) = read_topic("v2.0-schependomlaan-model-quality.bcfzip", "1246").views
    assert [component.global_id for component in old.selected] == ["1R66Mk6E5E4RQ3NyH$65HW", "1WSrSNLRn7EvqVoTs$M0PF"]
    (new,) = read_topic("v3.0-component-selection.bcf").views
    assert (len(new.selected), len(new.exceptions), new.visible_by_default) == (3, 2, True)
    assert (new.camera.field_of_view, new.camera.height) == (None, pytest.approx(18.974275))
    (isolated,) = read_topic("v2.1-thatopen-topics.bcf", "74cd").views
    assert (len(isolated.exceptions), isolated.visible_by_default) == (8, False)


@pytest.mark.parametrize(
    ("members", "expected_message"),
    [
        ({"readme.txt": "hello"}, "contains no BCF"),
        ({"bcf.version": '<Version VersionId="4.0"/>'}, "newer"),
        ({"a/markup.bcf": "<Markup/>"}, "no topic"),
        ({"a/markup.bcf": "<Markup><Topic><DueDate>soon</DueDate></Topic></Markup>"}, "invalid value"),
    ],
)
def test_an_invalid_archive_is_rejected_with_the_cause(tmp_path, members, expected_message):
    with zipfile.ZipFile(tmp_path / "reply.bcf", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(NwdError, match=expected_message):
        read_bcf(tmp_path / "reply.bcf")
