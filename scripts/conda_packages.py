"""Install conda-forge packages for any platform, with no conda program: conda_packages.py PLATFORM DIRECTORY SPEC..."""

import asyncio
import os
import sys

from rattler import BuildString, GenericVirtualPackage, PackageName, Subdir, Version, VirtualPackage, install, solve


async def create_environment(platform: str, directory: str, *specs: str) -> None:
    windows = [GenericVirtualPackage(PackageName("__win"), Version("10"), BuildString("0"))]
    system = windows if platform.startswith("win") else VirtualPackage.detect()
    records = await solve(["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=system)
    await install(records, directory, platform=Subdir(platform), show_progress=False)


if __name__ == "__main__":
    asyncio.run(create_environment(*sys.argv[1:]))
    # The work is done, and rattler's threads can abort an orderly shutdown of the interpreter.
    os._exit(0)
