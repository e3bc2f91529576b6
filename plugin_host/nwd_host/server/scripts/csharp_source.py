"""Wrapping a C# script, which is a method body, in a class. The script's line numbers are preserved."""

import re

from nwd_host.common.csharp_tokens import Token, tokenize_csharp

FILE_NAME = "nwd-script"
CLASS_NAME = "NwdScript"

_BLOCK_STARTS = {
    "if",
    "else",
    "for",
    "foreach",
    "while",
    "do",
    "using",
    "lock",
    "switch",
    "try",
    "catch",
    "finally",
    "{",
}
_STATEMENT_STARTS = {*_BLOCK_STARTS, "return", "throw", "var", "const", ";"}
_DIRECTIVE = re.compile(r"using (\w+ = )?\w+( \. \w+)* ;")


def generate_sources(code: str, namespaces: list[str]) -> list[str]:
    """Return the candidate sources for `code`, which import `namespaces`, in the order in which to try them.

    There can be two, because only the compiler can tell whether the last statement has a value.
    """
    code = code.removeprefix("\ufeff")
    statements = _split_statements(tokenize_csharp(code))
    start = 0
    while statements and _DIRECTIVE.fullmatch(" ".join(token.text for token in statements[0])):
        start = statements.pop(0)[-1].end
    bodies = [code[start:]]
    if statements and (last := statements[-1])[0].text not in _BLOCK_STARTS:
        has_semicolon = last[-1].text == ";"
        prefix, suffix = code[start : last[0].start], code[last[-1].end :]
        statement = code[last[0].start : last[-1].start if has_semicolon else last[-1].end]
        bodies = [f"{prefix}{statement};{suffix}"]
        if last[0].text not in _STATEMENT_STARTS:
            # With a semicolon it is more likely a statement; without one, the result expression.
            bodies.insert(int(has_semicolon), f"{prefix}return {statement};{suffix}")
    usings = "".join(f"using {namespace}; " for namespace in namespaces)
    first_line = code.count("\n", 0, start) + 1
    return [
        f'{usings}\n#line 1 "{FILE_NAME}"\n{code[:start]}\n'
        f"public sealed class {CLASS_NAME} : NwdMcp.CSharpScript {{ protected override object Body() {{\n"
        f'#line {first_line} "{FILE_NAME}"\n{body}\nreturn null; }} }}'
        for body in bodies
    ]


def _split_statements(tokens: list[Token]) -> list[list[Token]]:
    """Split `tokens` into top-level statements."""
    statements: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        statements[-1].append(token)
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth == 0 and (token.text == ";" or (token.text == "}" and statements[-1][0].text in _BLOCK_STARTS)):
            statements.append([])
    return [statement for statement in statements if statement]
