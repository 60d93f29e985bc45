"""Dataclasses, tables and arrays as JSON plus named arrays, and back. Nothing is pickled."""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

TAG = "$"  # the key that says what a JSON object stands for
_LONGEST_INLINE = 100  # a longer column of a table goes among the arrays


class Encoder:
    """Turns values into JSON, and collects their arrays under names such as `layouts.umap.coordinates`."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def encode(self, value: Any, name: str = "") -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return {TAG: "float", "value": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(item, f"{name}.{place}") for place, item in enumerate(value)]
        if isinstance(value, Mapping):
            return self._mapping(value, name)
        if isinstance(value, pd.DataFrame):
            return self._table(value, name)
        if isinstance(value, pd.Series | pd.Categorical):  # only ever part of a key
            return self._table(pd.DataFrame(value), name)
        if isinstance(value, pd.Index):
            return {TAG: "index", "name": value.name, **self._column(value, name)}
        if isinstance(value, np.ndarray):
            return self._array(value, name)
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
        return {TAG: type(value).__name__, **self._mapping(fields, name)}

    def _mapping(self, mapping: Mapping[Any, Any], name: str) -> dict[str, Any]:
        values = [self.encode(value, f"{name}.{key}") for key, value in mapping.items()]
        if all(isinstance(key, str) and key != TAG for key in mapping):
            return dict(zip(mapping, values, strict=True))
        return {TAG: "mapping", "keys": self.encode(list(mapping)), "values": values}

    def _array(self, array: np.ndarray, name: str) -> dict[str, Any]:
        key = re.sub(r"[^\w.-]", "_", name.lstrip("."), flags=re.ASCII)[:200]
        while key in self.arrays:
            key += "_"
        self.arrays[key] = array.astype(str) if array.dtype == object else array
        return {TAG: "array", "key": key, "dtype": str(array.dtype)}

    def _table(self, table: pd.DataFrame, name: str) -> dict[str, Any]:
        columns = {label: self._column(column, f"{name}.{label}") for label, column in table.items()}
        is_numbered = isinstance(table.index, pd.RangeIndex) and table.index.equals(pd.RangeIndex(len(table)))
        index = len(table) if is_numbered else self.encode(table.index, f"{name}.index")
        return {
            TAG: "table",
            "index": index,
            "columns": [{"name": self.encode(label), **column} for label, column in columns.items()],
        }

    def _column(self, column: pd.Series | pd.Index, name: str) -> dict[str, Any]:
        if isinstance(column.dtype, pd.CategoricalDtype):
            values = pd.Categorical(column)
            return {
                "dtype": "category",
                "categories": self.encode(values.categories, f"{name}.categories"),
                "ordered": bool(values.ordered),
                "values": self._array(values.codes, name),
            }
        is_text = pd.api.types.infer_dtype(column, skipna=False) == "string"
        is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        # Ids and numbers are arrays; sentences stay readable in the JSON.
        if len(column) > _LONGEST_INLINE and (is_plain or (is_text and isinstance(column, pd.Index))):
            return {"dtype": str(column.dtype), "values": self._array(column.to_numpy(), name)}
        present = column.astype(object).where(column.notna(), None)
        return {"dtype": str(column.dtype), "values": self.encode(list(present), name)}


class Decoder:
    """The inverse of `Encoder`. It builds no class but those it is given."""

    def __init__(self, arrays: Mapping[str, np.ndarray], classes: Iterable[type]) -> None:
        self.arrays = arrays
        self.classes = {cls.__name__: cls for cls in classes}

    def decode(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.decode(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        match stored.get(TAG):
            case None:
                return {key: self.decode(value) for key, value in stored.items()}
            case "float":
                return float(stored["value"])
            case "mapping":
                keys = map(_hashable, self.decode(stored["keys"]))
                return dict(zip(keys, self.decode(stored["values"]), strict=True))
            case "array":
                return self.arrays[stored["key"]].astype(stored["dtype"], copy=False)
            case "index":
                return pd.Index(self._column(stored), name=stored["name"], dtype=self._dtype(stored))
            case "table":
                return self._table(stored)
            case name:
                return self._instance(self.classes[name], stored)

    def _instance(self, cls: type, stored: dict[str, Any]) -> Any:
        values = {key: self.decode(value) for key, value in stored.items() if key != TAG}
        for field in dataclasses.fields(cls):
            if str(field.type).startswith("tuple") and isinstance(values.get(field.name), list):
                values[field.name] = tuple(values[field.name])
        return cls(**values)

    def _table(self, stored: dict[str, Any]) -> pd.DataFrame:
        index = self.decode(stored["index"])
        index = pd.RangeIndex(index) if isinstance(index, int) else index
        columns = {
            _hashable(self.decode(column["name"])): pd.Series(
                self._column(column), index, self._dtype(column)
            )
            for column in stored["columns"]
        }
        return pd.DataFrame(columns, index)

    def _column(self, stored: dict[str, Any]) -> Any:
        values = self.decode(stored["values"])
        if stored["dtype"] == "category":
            return pd.Categorical.from_codes(values, self.decode(stored["categories"]), stored["ordered"])
        return values

    def _dtype(self, stored: dict[str, Any]) -> str | None:
        # Text is "str" in pandas 3 and "object" in pandas 2, where "str" would turn None into "None".
        return None if stored["dtype"] in ("category", "str") else stored["dtype"]


def _hashable(key: Any) -> Any:
    return tuple(key) if isinstance(key, list) else key
