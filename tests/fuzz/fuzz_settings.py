"""The number of fuzz examples. NWD_FUZZ_ROUNDS multiplies it, and NWD_FUZZ_SEED selects other examples."""

import os

from hypothesis import HealthCheck, Phase, given, seed, settings

ROUND_COUNT = int(os.environ.get("NWD_FUZZ_ROUNDS", "1"))
SEED = int(os.environ.get("NWD_FUZZ_SEED", "0"))


def check_examples(strategy, count, check):
    """Call `check` with `count` examples of `strategy` per round.

    Nothing is shrunk or replayed, because a call may change the state for the next one.
    """

    @seed(SEED)
    @settings(
        max_examples=count * ROUND_COUNT,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def check_example(example):
        check(example)

    check_example()
