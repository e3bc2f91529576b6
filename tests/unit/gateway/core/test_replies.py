import pytest

from nwd_gateway.core.replies import build_success_outcome, redact_paths_and_tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Cannot open 'C:\Users\Ann Lee\My Models\a b.nwd'.", "Cannot open 'a b.nwd'."),
        (r"\\server\share\x.nwf is locked", "x.nwf is locked"),
        (r"[Errno 13] denied: 'C:\\Users\\O'Neil\\x.csv'", "[Errno 13] denied: 'x.csv'"),
        ("from /home/ann/my files/x.ifc to /tmp/y.ifc", "from x.ifc to y.ifc"),
        ("D:/models/x.ifc", "x.ifc"),
        ("set:Level 1/Ducts/Supply and 3 / 4 / 5, m/s", "set:Level 1/Ducts/Supply and 3 / 4 / 5, m/s"),
        ("token " + "a1" * 32, "token <token>"),
    ],
)
def test_errors_keep_file_names_but_no_directories_or_tokens(text, expected):
    assert redact_paths_and_tokens(text) == expected


def test_a_large_reply_warns_and_a_huge_one_is_refused():
    def build_body(kib):
        return build_success_outcome({"text": "x" * kib * 1024}).body

    assert "_response_warning" not in build_body(63)
    assert "very large" not in build_body(64)["_response_warning"]
    assert "very large" in build_body(256)["_response_warning"]
    assert build_body(1024)["error"]["code"] == "RESPONSE_TOO_LARGE"


def test_a_completed_write_is_never_a_false_failure():
    body = build_success_outcome({"changed": 3, "rows": ["x" * 2**20]}, wrote=True).body
    assert body == {"ok": True, "changed": 3, "response_compacted": True, "mutation_applied": True}
