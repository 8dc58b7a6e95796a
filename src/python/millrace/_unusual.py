"""The rare cases of keys, values and cells, which the extension module leaves to us."""

import enum
import math
import numbers
import pickle
import sys
from collections.abc import Mapping, Set
from typing import Any

from millrace._errors import Refusal as Refusal
from millrace._errors import brief, in_python_terms
from millrace._large_group import LargeGroup as LargeGroup

unpickle_value = pickle.loads
EnumMeta = enum.EnumMeta


def _is(value: object, module: str, name: str) -> bool:
    """isinstance, without importing a module that the user does without."""
    return module in sys.modules and isinstance(
        value, getattr(sys.modules[module], name)
    )


def pickle_value(value: object) -> bytes:
    """Classes go by name where they can, which is far faster and smaller."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        from millrace._pickling import dump_value

        return dump_value(value)


def as_pair(record: object) -> tuple[Any, Any]:
    if not isinstance(record, tuple | list) or len(record) != 2:
        raise TypeError(f"expected a (key, value) pair, not {brief(record)}")
    return record[0], record[1]


def records_of(collection: Any) -> Any:
    """A loop over a table would give its columns' names."""
    if _is(collection, "pandas", "DataFrame"):
        # A named index holds data, such as the keys of a groupby.
        named = [it for it in collection.index.names if it is not None]
        levels = [it for it in named if it not in collection.columns]
        return collection.reset_index(levels).to_dict("records")
    if _is(collection, "polars", "DataFrame"):
        return collection.to_dicts()
    if _is(collection, "pyarrow", "Table") or _is(collection, "pyarrow", "RecordBatch"):
        return collection.to_pylist()
    return collection


def records_of_batch(result: object) -> Any:
    if isinstance(result, Mapping | str):
        raise TypeError(
            f"expected records, such as a list of them, not {brief(result)}"
        )
    return records_of(result)


# Keys; see key_codec.cc.


def _ordered_bytes(magnitude: int, is_reversed: bool) -> bytes:
    size = (magnitude.bit_length() + 7) // 8
    spelled = size.to_bytes(4, "big") + magnitude.to_bytes(size, "big")
    return bytes(255 - byte for byte in spelled) if is_reversed else spelled


def huge_integer_key(number: int) -> tuple[bool, bytes]:
    return number < 0, _ordered_bytes(abs(number), is_reversed=number < 0)


def _fraction_key(numerator: int, denominator: int) -> Any:
    """An equal int or float; or else the floor, a float below, and the fraction.

    The last is a continued fraction, of which every other term sorts in reverse.
    """
    floor, rest = divmod(numerator, denominator)
    if rest == 0:
        return floor
    below = numerator / denominator if abs(floor) < 2**1000 else 0.0
    top, bottom = below.as_integer_ratio()
    if top * denominator == numerator * bottom:
        return below
    if top * denominator > numerator * bottom:
        below = math.nextafter(below, -math.inf)
    terms: list[bytes] = []
    while rest:
        term, remainder = divmod(denominator, rest)
        denominator, rest = rest, remainder
        terms.append(_ordered_bytes(term, is_reversed=len(terms) % 2 == 0))
    endless_term = b"\xfe" if len(terms) % 2 else b"\x01"
    return [floor, below, b"".join(terms) + endless_term]


def plain_key(key: Any) -> Any:
    """An equal key of a built-in type, or a list from _fraction_key."""
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, bytes):
        return bytes(memoryview(key))
    is_time = _is(key, "numpy", "timedelta64")  # It claims to be an integer.
    if (isinstance(key, numbers.Integral) and not is_time) or _is(
        key, "numpy", "bool_"
    ):
        return int(key)
    if isinstance(key, numbers.Rational) and not is_time:
        return _fraction_key(int(key.numerator), int(key.denominator))
    if _is(key, "decimal", "Decimal"):
        return _fraction_key(*key.as_integer_ratio()) if key.is_finite() else float(key)
    if isinstance(key, numbers.Real) and not is_time:
        return float(key)
    hint = "; its isoformat() would do" if hasattr(key, "isoformat") else ""
    raise TypeError(
        "a key is None, a number, a str, bytes or a tuple of them,"
        f" not the {type(key).__name__} {brief(key)}{hint}"
    )


# Cells, as `types` converts them.


def is_number_type(kind: object) -> bool:
    is_decimal = "decimal" in sys.modules and kind is sys.modules["decimal"].Decimal
    return is_decimal or any(kind is it for it in (int, float, bool))


def convert(name: str, kind: Any, value: object) -> Any:
    try:
        return None if value is None else kind(value)
    except ValueError as error:
        if value == "":
            return None
        raise ValueError(f"the field {name!r} holds {brief(value)}: {error}") from error


_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], True)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0"], False)


def convert_number(
    name: str, kind: Any, text: str, number: str, is_number: bool
) -> Any:
    """`number` is the cell's value by the rules of tables, or why it has none."""
    word = text.strip().lower()
    if kind is bool:
        if (truth := _TRUTHS.get(number if is_number else word)) is not None:
            return truth
        raise ValueError(f"the field {name!r} holds {text!r}, which is not a bool")
    if kind is not int and word.lstrip("+-") in ("nan", "inf", "infinity"):
        return kind(word)
    if not is_number:
        problem = in_python_terms(number.removeprefix("a cell"))
        raise ValueError(f"the field {name!r}{problem}")
    if kind is int and "." in number:
        raise ValueError(f"the field {name!r} holds {text!r}, which is not an int")
    # A Decimal keeps the zeros of 3.50.
    has_more_zeros = "." in word and word.rstrip("0").rstrip(".") == number
    return kind(word if has_more_zeros and kind is not int else number)


def convert_value(name: str, kind: Any, value: object) -> Any:
    """For a value that has a type already."""
    converted = convert(name, kind, value)
    if kind is int and isinstance(value, numbers.Number) and converted != value:
        raise ValueError(f"the field {name!r} holds {value!r}, which is not an int")
    return converted


def set_nested(record: dict[str, Any], path: str, value: object) -> bool:
    """Replaces the value at `path`. Any of its dots may be part of a key."""
    if path in record:
        record[path] = value
        return True
    return any(
        set_nested(inner, path.removeprefix(f"{key}."), value)
        for key, inner in record.items()
        if path.startswith(f"{key}.") and isinstance(inner, dict)
    )


# Results; see spelling.cc.

column_name = str


def with_text_keys(row: dict[Any, Any]) -> dict[str, Any]:
    named = {str(key): value for key, value in row.items()}
    if len(named) < len(row):
        raise ValueError(f"two keys of {brief(row)} would be one column")
    return named


def json_scalar(value: object) -> str:
    import json

    return json.dumps(value)


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    may_be_nan = isinstance(value, numbers.Real) or _is(value, "numpy", "datetime64")
    return may_be_nan and bool(value != value)


def plain_record(record: Any) -> Any:
    """A dict of what has named fields, and a list of what has cells."""
    if isinstance(record, Mapping):
        return dict(record)
    if isinstance(record, tuple) and hasattr(record, "_asdict"):
        return record._asdict()
    if hasattr(type(record), "__dataclass_fields__"):
        import dataclasses

        return {it.name: getattr(record, it.name) for it in dataclasses.fields(record)}
    if isinstance(record, LargeGroup) or (
        _is(record, "numpy", "ndarray") and record.ndim
    ):
        return list(record)
    return record


def plain_cell(value: Any) -> Any:
    """None, a str, a list or a dict."""
    if _is_missing(value):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, enum.Enum):
        return plain_cell(value.value)
    plain = plain_record(value)
    if isinstance(plain, tuple | Set):
        return list(plain)
    return plain if isinstance(plain, dict | list) else str(value)


def plain_json(value: Any) -> Any:
    """A simpler object, or the bytes of its JSON."""
    if isinstance(value, int):
        return int.__repr__(value).encode()
    if isinstance(value, float) or _is(value, "decimal", "Decimal"):
        text = float.__repr__(value) if isinstance(value, float) else str(value)
        # 1e999 is read back as infinity.
        text = text.lower().replace("infinity", "1e999").replace("inf", "1e999")
        return b"null" if "nan" in text else text.encode()
    if _is_missing(value):
        return None
    if (plain := plain_record(value)) is not value:
        return plain
    if isinstance(value, Set | tuple | list):
        return list(value)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, enum.Enum):
        return (
            plain_json(value.value) if isinstance(value.value, bytes) else value.value
        )
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if _is(value, "numpy", "datetime64") or _is(value, "uuid", "UUID"):
        return str(value)
    if hasattr(value, "tolist"):
        plain = value.tolist()
        return plain_json(plain) if isinstance(plain, bytes) else plain
    raise TypeError(f"JSON cannot hold the {type(value).__name__} {brief(value)}")
