import time


def wait_until(predicate, timeout_s=30):
    """Poll `predicate` and return its first true value. Fail after `timeout_s` seconds."""
    deadline = time.monotonic() + timeout_s
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout_s} s"
        time.sleep(0.02)
    return value
