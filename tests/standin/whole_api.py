"""The whole indexed API of a year as an assembly with no code, to compile against.

The stand-in has only what the plug-in uses. A type or an overload that it lacks can still make a name ambiguous.
"""

import re
import subprocess

_BUILT_IN = {"Void": "void", "Boolean": "bool", "Char": "char", "String": "string", "Object": "object"}
_BUILT_IN |= {"Single": "float32", "Double": "float64", "Byte": "uint8", "SByte": "int8", "IntPtr": "native int"}
_BUILT_IN |= {f"{sign}Int{bits}": f"{sign.lower()}int{bits}" for sign in ("", "U") for bits in (16, 32, 64)}
_STRUCTS = {"System.Nullable", "System.Guid", "System.DateTime", "System.TimeSpan", "System.Decimal"}
_FRAMEWORK = {"mscorlib": "B77A5C561934E089", "System.Data": "B77A5C561934E089"}
_FRAMEWORK |= {"System.Drawing": "B03F5F7F11D50A3A", "System.Windows.Forms": "B77A5C561934E089"}
_DEFAULT_MEMBER_ATTRIBUTE = (
    ".custom instance void [mscorlib]System.Reflection.DefaultMemberAttribute::.ctor(string)"
    " = (01 00 04 49 74 65 6D 00 00)"
)
"""DefaultMember("Item"), which makes a property of that name an indexer."""
_ALLOW_MULTIPLE_ATTRIBUTE = (
    ".custom instance void [mscorlib]System.AttributeUsageAttribute::.ctor(valuetype [mscorlib]System.AttributeTargets)"
    " = (01 00 FF 7F 00 00 01 00 54 02 0D 41 6C 6C 6F 77 4D 75 6C 74 69 70 6C 65 01)"
)


def is_absent(entry, year):
    return year in (*entry.get("absent", ()), *entry.get("reported_absent", ()))


def assemble_api(real_types, year, library):
    """Assemble the members of `real_types` that exist in `year` into the DLL at the path `library`."""
    types = {
        name: entry
        for name, entry in real_types.items()
        if not is_absent(entry, year) and re.fullmatch(r"[\w.]+", name)
    }
    lines = [
        f".assembly extern {name} {{ .ver 4:0:0:0 .publickeytoken = ({bytes.fromhex(token).hex(' ')}) }}"
        for name, token in _FRAMEWORK.items()
    ]
    lines += [
        f".assembly {library.stem} {{}}",
        *(line for entry in types.values() for line in _TypeWriter(types, entry).emit_lines(year)),
    ]
    library.with_suffix(".il").write_text("\n".join(lines), encoding="utf-8")
    completed = subprocess.run(
        ["ilasm", "/dll", "/quiet", f"/output:{library}", library.with_suffix(".il")],
        capture_output=True,
        text=True,
        check=False,
    )
    assert completed.returncode == 0, completed.stdout + completed.stderr


class _TypeWriter:
    def __init__(self, types, real):
        self.types, self.real = types, real

    def emit_lines(self, year):
        real, is_interface = self.real, self.real["kind"] == "interface"
        base = (
            "System.Enum"
            if real["kind"] == "enum"
            else real.get("base")
            if self._is_resolvable(real.get("base"))
            else "System.Object"
        )
        header = (
            ".class public interface abstract"
            if is_interface
            else " ".join([".class public", *filter(real.get, ("abstract", "sealed"))])
        )
        extends = "" if is_interface else f"extends {self._format_base_type(base)}"
        interfaces = ", ".join(
            self._format_base_type(interface) for interface in real["interfaces"] if self._is_resolvable(interface)
        )
        yield f"{header} {real['type']} {extends} {interfaces and 'implements'} {interfaces} {{"
        if real["kind"] == "enum":
            yield ".field public specialname rtspecialname int32 value__"
        yield (
            _ALLOW_MULTIPLE_ATTRIBUTE
            if real["type"].endswith("Attribute") and not is_interface
            else _DEFAULT_MEMBER_ATTRIBUTE
        )
        # In a sparsely documented year, the index can allow the signatures of two other years for one member.
        declared = {}
        for member in real["members"]:
            parameters = tuple(parameter[0] for parameter in member.get("p", ()))
            if not is_absent(member, year) and all(
                map(self._is_resolvable, (member.get("t") or "System.Void", *parameters))
            ):
                declared.setdefault((member["n"], parameters), member)
        for member in declared.values():
            yield from self._emit_member(member)
        yield "}"

    def _emit_member(self, member):
        name, kind, return_type = member["n"], member["k"], self._format_type(member.get("t") or "System.Void")
        by_reference = ("out", "ref", "ref-or-out")
        parameter_types = [
            self._format_type(parameter[0]) + "&" * (parameter[-1] in by_reference and len(parameter) > 2)
            for parameter in member.get("p", ())
        ]
        if kind == "value":
            yield f".field public static literal valuetype {self.real['type']} '{name}' = int32({member.get('v') or 0})"
        elif kind == "field":
            yield f".field public {'static' * bool(member.get('static'))} {return_type} '{name}'"
        elif kind in ("ctor", "method"):
            yield self._format_method(member, return_type, name, parameter_types)
        else:
            accessors = [("addon", "add", "void", [return_type]), ("removeon", "remove", "void", [return_type])]
            if kind == "property":
                accessors = [
                    ("get", "get", return_type, parameter_types),
                    ("set", "set", "void", [*parameter_types, return_type]),
                ][: 1 + member.get("set", 0)]
            convention, accessor_lines = "" if member.get("static") else "instance", ""
            for role, prefix, result, accessor_parameters in accessors:
                yield self._format_method(member, result, f"{prefix}_{name}", accessor_parameters)
                signature = f"'{prefix}_{name}'({', '.join(accessor_parameters)})"
                accessor_lines += f" .{role} {convention} {result} {self.real['type']}::{signature}"
            header = (
                f".property {convention} {return_type} '{name}'({', '.join(parameter_types)})"
                if kind == "property"
                else f".event {return_type} '{name}'"
            )
            yield f"{header} {{{accessor_lines} }}"

    def _format_method(self, member, return_type, name, parameter_types):
        in_interface = self.real["kind"] == "interface"
        flags = {
            "family" if member.get("protected") else "public": True,
            "specialname": member["k"] != "method" or name.startswith("op_"),
            "rtspecialname": member["k"] == "ctor",
            "virtual": in_interface or member.get("virtual") or member.get("abstract"),
            "abstract": in_interface or member.get("abstract"),
            "static" if member.get("static") else "instance": True,
        }
        body = "" if flags["abstract"] else "ldnull throw"
        modifiers = " ".join(filter(flags.get, flags))
        return f".method hidebysig {modifiers} {return_type} '{name}'({', '.join(parameter_types)}) {{ {body} }}"

    def _is_resolvable(self, text):
        is_simple = bool(text) and re.fullmatch(r"[\w.]+(<[\w.]+>)?(\[\])?", text)
        return is_simple and all(
            part in self.types or part.startswith("System.") for part in re.findall(r"[\w.]+", text)
        )

    def _format_base_type(self, text):
        return self._format_type(text) if "<" in text else self._format_scope(text) + text

    def _format_type(self, text):
        if text.endswith("[]"):
            return f"{self._format_type(text[:-2])}[]"
        name, _, argument = text.rstrip(">").partition("<")
        is_value = name in _STRUCTS or self.types.get(name, {}).get("kind") in ("enum", "struct")
        generic = argument and f"`1<{self._format_type(argument)}>"
        return (
            _BUILT_IN.get(name.removeprefix("System."))
            or f"{'valuetype' if is_value else 'class'} {self._format_scope(name)}{name}{generic}"
        )

    def _format_scope(self, name):
        return (
            ""
            if name in self.types
            else f"[{next((assembly for assembly in _FRAMEWORK if name.startswith(assembly)), 'mscorlib')}]"
        )
