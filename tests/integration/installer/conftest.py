from tests.support.user_profile import profile  # noqa: F401 - a fixture
