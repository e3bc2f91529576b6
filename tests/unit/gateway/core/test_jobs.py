"""Cancellation and clean-up of jobs."""

import pytest

from nwd_gateway.core.jobs import Job, Progress


@pytest.fixture
def job():
    return Job("nwd_update_models", 10)


def test_a_clean_up_discards_earlier_and_concurrent_cancellations_but_not_later_ones(job):
    job.cancel()
    with job.suppress_cancellation():
        assert not job.cancelled
        with job.suppress_cancellation():
            pass
        job.cancel()
        assert not job.cancelled
    assert not job.cancelled
    job.cancel()
    assert job.cancelled


def test_only_a_completed_rollback_clears_wrote(job):
    job.wrote = True
    with pytest.raises(OSError), job.roll_back():
        raise OSError
    assert job.wrote
    job.cancel()
    with job.roll_back():
        assert not job.cancelled
    assert not job.wrote


def test_isolated_effects_are_reverted_after_an_error_too(job):
    job.revisions = "user's document"
    with pytest.raises(OSError), job.isolate_effects():
        job.wrote, job.revisions = True, "temporary document"
        raise OSError
    assert (job.wrote, job.revisions) == (False, "user's document")


@pytest.mark.parametrize(
    ("progress", "expected"),
    [
        (Progress(), {}),
        (Progress(step="Reading", done=0, total=5), {"step": "Reading", "done": 0, "total": 5}),
        (Progress(step="Queued", its_progress=Progress()), {"step": "Queued", "its_progress": {}}),
    ],
)
def test_a_running_job_reports_its_progress(job, progress, expected):
    job.progress = progress
    reply = job.get_outcome().body
    assert list(reply) == ["ok", "state", "job_id", "tool", "elapsed_s", "progress", "hint"]
    assert reply["progress"] == expected
