import json

from nwd_gateway.storage import journal


def test_rotation_caps_the_size_and_keeps_the_newest_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_FILE_BYTES", 1000)
    for index in range(200):
        journal.append_entry(tmp_path / "calls.jsonl", {"n": index})
    files = [tmp_path / f"calls{part}.jsonl" for part in (".3", ".2", ".1", "")]
    assert sorted(tmp_path.glob("*.jsonl")) == sorted(files)
    assert max(path.stat().st_size for path in files) <= 1000
    indexes = [json.loads(line)["n"] for path in files for line in path.read_bytes().splitlines()]
    assert indexes == list(range(indexes[0], 200))
