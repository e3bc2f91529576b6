"""Shadows the real package when coverage is measured, and instruments each statement of the adapter.

A trace function does not work, because pythonnet drops the UI thread's state each time that the thread leaves Python.
"""

import ast
import importlib
import os
import sys
from functools import cache
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path


@cache
def record_line(kind, file, line):
    with Path(os.environ["NWD_STANDIN_COVERAGE"], f"python.{os.getpid()}").open("a", encoding="utf-8") as data:
        data.write(f"{kind}\t{file}\t{line}\n")


class InstrumentingLoader(SourceFileLoader):
    def get_code(self, fullname):
        tree = ast.parse(self.get_source(fullname))
        for node in list(ast.walk(tree)):
            for block in ("body", "orelse", "finalbody"):
                if isinstance(statements := getattr(node, block, None), list):
                    statements[:] = [part for statement in statements for part in self._instrument_statement(statement)]
        return compile(tree, self.path, "exec")

    def exec_module(self, module):
        module.__record_line__ = record_line
        super().exec_module(module)

    def _instrument_statement(self, statement):
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            record_line("exists", self.path, statement.lineno)
            call = ast.parse(f"__record_line__('ran', __file__, {statement.lineno})").body[0]
            yield ast.increment_lineno(call, statement.lineno - 1)
        yield statement


class InstrumentingFinder(PathFinder):
    @classmethod
    def find_spec(cls, fullname, path=None, target=None):
        spec = super().find_spec(fullname, path) if fullname.startswith("nwd_host.navisworks.") else None
        if spec:
            spec.loader = InstrumentingLoader(fullname, spec.origin)
        return spec


sys.meta_path.insert(0, InstrumentingFinder)
sys.path.remove(str(Path(__file__).parent))
del sys.modules["nwd_host"]
importlib.import_module("nwd_host")
