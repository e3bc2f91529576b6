"""The Navisworks adapter: CPython inside Roamer.exe, calling the .NET API through pythonnet."""
