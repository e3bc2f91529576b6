"""Run the Navisworks tests, and list the lines of the adapter and the bundle that ran in no stand-in.

Needs Debian's libmono-profiler. With a directory as its argument, it only reports on the data there.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

ROOT = Path(__file__).resolve().parents[1]
_TEST_PATHS = ("conformance", "integration/navisworks", "standin/test_traps.py")
_KEYWORD_EXPRESSION = "navisworks or detective or timeliner or csharp or takeoff or host_control or trap or fbx"


class Line(NamedTuple):
    source: str
    number: int
    was_executed: bool


def read_adapter_lines(data_directory: Path) -> Iterator[Line]:
    for file in data_directory.glob("python.*"):
        for row in file.read_text(encoding="utf-8").splitlines():
            kind, source, number = row.split("\t")
            yield Line(source, int(number), kind == "ran")


def read_bundle_lines(data_directory: Path) -> Iterator[Line]:
    """Yield the C# lines recorded in `data_directory`. A killed stand-in leaves an empty file, and Mono's XML
    has unescaped names.
    """
    for file in (path for path in data_directory.glob("bundle-*") if path.stat().st_size):
        for method in etree.parse(file, etree.XMLParser(recover=True)).iterfind("method[@assembly='NwdMcp']"):
            for statement in method if method.attrib["filename"] else ():
                yield Line(method.attrib["filename"], int(statement.attrib["line"]), statement.get("counter") != "0")


def print_report(title: str, lines: Iterator[Line]) -> None:
    executed: defaultdict[tuple[str, int], bool] = defaultdict(bool)
    for line in lines:
        executed[line.source, line.number] |= line.was_executed
    print(f"{title}: {sum(executed.values())} of {len(executed)} lines ran")
    for source, number in sorted(location for location, was_executed in executed.items() if not was_executed):
        text = Path(source).read_text(encoding="utf-8").splitlines()[number - 1]
        print(f"  {Path(source).name}:{number}  {text.strip()}")


def main() -> None:
    data_directory = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp(prefix="nwd-mcp-coverage-"))
    if not sys.argv[1:]:
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            *(f"tests/{test_path}" for test_path in _TEST_PATHS),
            "-k",
            _KEYWORD_EXPRESSION,
        ]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"NWD_STANDIN_COVERAGE": str(data_directory)}, check=False)
        print(f"The data is in {data_directory}")
    print_report("Adapter", read_adapter_lines(data_directory))
    print_report("Bundle", read_bundle_lines(data_directory))


if __name__ == "__main__":
    main()
