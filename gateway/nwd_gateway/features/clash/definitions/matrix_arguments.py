"""The tool arguments that name a clash matrix file."""

from typing import Literal

from pydantic import Field

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.formats.tables.encoding import Encoding

NumberMeaning = Literal["mm", "cm", "m", "in", "priority", "test_number"]


class MatrixFile(ArgumentGroup):
    """A spreadsheet, and how to read it."""

    path: str | None = Field(None, description="Or a BEP's CSV/XLSX matrix, with cells like Hard 10 mm P1")
    numbers: NumberMeaning | None = Field(None, description="What its bare numbers are")
    encoding: Encoding = None
