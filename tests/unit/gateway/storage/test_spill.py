import os
import time

from nwd_gateway.storage import spill


def test_spill_files_last_a_day_and_fifty_at_most():
    paths = [spill.write_spill_file("note", ".txt", b"") for _ in range(spill.MAX_SPILL_FILE_COUNT)]
    for age_s, path in ((25 * 3600, paths[7]), (23 * 3600, paths[8]), (22 * 3600, paths[9])):
        os.utime(path, (time.time() - age_s,) * 2)
    spill.prune_spill_files()
    assert [path for path in paths if not path.exists()] == [paths[7]]
    paths += [spill.write_spill_file("note", ".txt", b"") for _ in range(2)]
    assert [path for path in paths if not path.exists()] == paths[7:9]
