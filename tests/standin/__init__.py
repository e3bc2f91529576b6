"""A stand-in for Navisworks: C# assemblies with the real names and signatures, and a program that loads bundles."""

from nwd_host.common.installations import YEARS
from tests.standin.build import build_installation, require_mono
from tests.standin.instance import DEFAULT_YEAR, Standin, run_standin, start_navisworks_host

__all__ = [
    "DEFAULT_YEAR",
    "YEARS",
    "Standin",
    "build_installation",
    "require_mono",
    "run_standin",
    "start_navisworks_host",
]
