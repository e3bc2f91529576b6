"""Compiling C# with the framework's own compiler, and running it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import clr
import System
from Autodesk.Navisworks.Api import ModelItem
from Microsoft.CSharp import CSharpCodeProvider  # type: ignore[import-not-found]
from NwdMcp import CapturedConsole, CSharpScript
from System.CodeDom.Compiler import CompilerParameters, TempFileCollection

from nwd_host.common.errors import NwdError
from nwd_host.contract.scripts import RunScript, ScriptOutcome
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.scripting import api_names
from nwd_host.navisworks.scripting.environment import NavisworksScriptEnvironment
from nwd_host.server.scripts import runner
from nwd_host.server.scripts.csharp_source import CLASS_NAME, FILE_NAME, generate_sources
from nwd_host.server.scripts.output_capture import OUTPUT_LIMIT, CapturedOutput, replace_lone_surrogates
from nwd_host.server.scripts.results import VALUE_LIMIT

_FRAMEWORK_ASSEMBLIES = (
    "System",
    "System.Core",
    "System.Data",
    "System.Drawing",
    "System.Windows.Forms",
    "System.Xml",
    "System.Xml.Linq",
    "Microsoft.CSharp",
)
_USINGS = ["System", "System.Collections.Generic", "System.IO", "System.Linq", "System.Text"]
_HINT = 'The code is a C# 5 method body: no $"" strings, ?., nameof, local functions or classes.'
_NOT_A_STATEMENT = "CS0201"


@lru_cache(maxsize=256)
def compile_csharp(code: str) -> Any:
    """Compile `code` and return its class. .NET cannot unload it, so the cache saves memory as well as time."""
    failures = []
    for source in generate_sources(code, _USINGS + api_names.get_namespaces()):
        # The compiler needs files; they are deleted before the script runs.
        with tempfile.TemporaryDirectory(prefix="nwd-mcp-", ignore_cleanup_errors=True) as directory:
            errors = _compile_library(source, library := Path(directory, "script.dll"))
            if not errors:
                symbols = next(path for path in Path(directory).iterdir() if path.suffix in (".pdb", ".mdb"))
                return CSharpScript.Load(str(library), str(symbols), CLASS_NAME)
        failures.append(errors)
    errors = min(failures, key=lambda attempt: any(error.ErrorNumber == _NOT_A_STATEMENT for error in attempt))
    lines = [min(error.Line, code.count("\n") + 1) for error in errors]
    messages = [
        f"{error.ErrorNumber} at line {line}: {error.ErrorText[:300]}"
        for error, line in zip(errors, lines, strict=True)
    ]
    raise NwdError("SCRIPT_ERROR", replace_lone_surrogates("\n".join(messages[:5])), _HINT, line=lines[0])


def _compile_library(source: str, library: Path) -> list[Any]:
    options = CompilerParameters()
    options.OutputAssembly, options.IncludeDebugInformation = str(library), True
    options.TempFiles = TempFileCollection(str(library.parent))
    bundle_path = clr.GetClrType(CSharpScript).Assembly.Location
    for reference in (
        *(f"{name}.dll" for name in _FRAMEWORK_ASSEMBLIES),
        *api_names.get_assembly_paths().values(),
        bundle_path,
    ):
        options.ReferencedAssemblies.Add(reference)
    if System.Type.GetType("Mono.Runtime") is not None:
        options.CompilerOptions = "-langversion:5"
    compiled = CSharpCodeProvider().CompileAssemblyFromSource(options, source)
    return [error for error in compiled.Errors if not error.IsWarning]


@contextmanager
def redirect_console(write: Callable[[str], object]) -> Iterator[None]:
    """Capture the .NET console during the block, and then pass its text to `write`."""
    console = CapturedConsole(OUTPUT_LIMIT)
    try:
        yield
    finally:
        console.Dispose()
        write(console.ToString())


def run_csharp(host: NavisworksAdapter, environment: NavisworksScriptEnvironment, request: RunScript) -> ScriptOutcome:
    """Compile the C# script of `request` and run it in `environment`."""
    script = System.Activator.CreateInstance(compile_csharp(request.code))
    script.doc, script.items = host.document, environment.items
    script.Item = System.Func[System.String, ModelItem](environment.get_item)
    script.IdOf = System.Func[ModelItem, System.String](environment.get_item_id)
    for name, value in request.arguments.items():
        script.nwd_args[name] = System.Int64(value) if type(value) is int else value

    def run_script(output: CapturedOutput) -> object:
        with redirect_console(output.write):
            try:
                return script.Run(VALUE_LIMIT)
            except System.Exception as error:
                raise _make_script_error(error) from None

    return runner.execute_script(host, environment, request, run_script)


def _make_script_error(error: Any) -> NwdError:
    line = CSharpScript.GetErrorLine(error, FILE_NAME)
    message = f"{error.GetType().Name}{f' at line {line}' if line else ''}: {error.Message[:1500]}"
    return NwdError(
        "SCRIPT_ERROR",
        replace_lone_surrogates(message),
        "Correct the script and send it again.",
        **({"line": line} if line else {}),
    )
