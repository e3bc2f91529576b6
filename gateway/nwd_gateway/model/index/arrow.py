"""Columns as Arrow arrays, for DuckDB and Parquet."""

from typing import Any

import numpy as np

from nwd_gateway.model.index.column import Column
from nwd_gateway.model.index.values import get_shared_unit, get_value_type, to_json_value, to_json_with_unit, to_text


def to_arrow_array(column: Column) -> tuple[Any, str | None]:
    """Return `column` as numbers or booleans if every value is one, else as text; and the numbers' unit."""
    import pyarrow

    codes, values = column.get_distinct_values()
    value_types = set(map(get_value_type, values))
    unit, is_uniform = get_shared_unit(values)
    if value_types == {"boolean"}:
        table = pyarrow.array([None, *map(to_json_value, values)], pyarrow.bool_())
    elif value_types == {"number"} and is_uniform:
        table = pyarrow.array([None, *(float(str(to_json_value(value))) for value in values)], pyarrow.float64())
    else:
        texts = (
            values
            if value_types == {"text"}
            else [to_text(value) if is_uniform else str(to_json_with_unit(value)) for value in values]
        )
        table = pyarrow.array([None, *texts], pyarrow.string())
    rows = np.zeros(len(column.dictionary.values), np.int32)
    rows[codes] = np.arange(1, len(codes) + 1)
    return table.take(rows[column.codes]), unit
