"""The `file` marginal: where a user's points are, and which rows and columns to take."""

import math
import re
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from rdsb.spec.base import Model
from rdsb.spec.smoothing import KernelsSpec, Smoothing


def _expecting(forms: str) -> WrapValidator:
    """Report a value that fits no member of a union once, in words, instead of once a member."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValueError:
            raise ValueError(f"expected {forms}") from None

    return WrapValidator(validate)


_COLUMN = "a column's name, or its position counted from 0"
_Column = Annotated[str, Field(min_length=1)] | Annotated[int, Field(ge=0)]
_Group = Annotated[list[_Column] | dict[str, _Column], Field(min_length=1)]
_Value = bool | int | float | str

Column = Annotated[_Column, _expecting(_COLUMN)]
Columns = Annotated[
    _Group | Annotated[list[_Group], Field(min_length=1)],
    _expecting(
        'a list such as ["phi", "psi"], a table such as { latitude = "y", longitude = "x" }, '
        f"or one of those for each factor of a product; each entry is {_COLUMN}"
    ),
]
Bound = Annotated[int | float | str, _expecting('a number, or a date such as "2020-02-26"')]
Values = Annotated[
    Annotated[list[_Value], Field(min_length=1)], _expecting("a value or a list of values")
]


class Condition(Model):
    """What a column must hold for its row to be kept."""

    one_of: Values | None = Field(None, description="Keep these values only.")
    none_of: Values | None = Field(None, description="Leave these values out.")
    min: Bound | None = Field(None, description="At least this number or ISO date.")
    max: Bound | None = Field(None, description="At most this number or ISO date.")
    above: Bound | None = Field(None, description="More than this number or ISO date.")
    below: Bound | None = Field(None, description="Less than this number or ISO date.")

    @field_validator("one_of", "none_of", mode="before", json_schema_input_type=_Value | Values)
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, _Value) else value

    @field_validator("min", "max", "above", "below", mode="before")
    @classmethod
    def _dated(cls, value: Any) -> Any:
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, str):
            try:
                datetime.fromisoformat(value)
            except ValueError:
                raise ValueError(
                    'expected a number without quotes, or a date such as "2020-02-26"'
                ) from None
        return value

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give one of min, max, above, below, one_of and none_of")
        return self


class FileMarginal(Model):
    """Points read from delimited text, GeoJSON, .npy or .npz."""

    kind: Literal["file"] = "file"
    path: str | None = Field(
        None, min_length=1, description="The file, relative to the spec that names it."
    )
    url: str | None = Field(None, description="An http(s) address, instead of `path`.")
    sha256: str | None = Field(None, description="The file's checksum; required with `url`.")
    array: str | None = Field(None, description="Which array of an .npz file holds the points.")
    columns: Columns | None = Field(
        None,
        description="The coordinates, by name or by position from 0: a list, a table of roles, or "
        "one of those per factor. Optional where the header has the usual names.",
    )
    units: Literal["degrees", "radians"] | None = Field(
        None, description="The unit of angles, where the file does not say."
    )
    rotation: str | None = Field(
        None,
        description='How rotations are written: "wxyz", "xyzw", "matrix", "rotation_vector", or '
        'Euler angles such as "intrinsic ZYX" or "extrinsic XYZ".',
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where a number such as 1,234 could be read two ways."
    )
    weight: Column | None = Field(None, description="A column of weights, none negative.")
    where: dict[str, Condition] | None = Field(
        None, description="Row filters by column: a value, a list of values, or a table of bounds."
    )
    group_by: list[Column] | None = Field(
        None, min_length=1, description="Columns that identify a group of rows, such as a track."
    )
    keep: Literal["first", "last"] | None = Field(
        None, description="The one row to keep of each group, in the file's order."
    )
    drop_bad_rows: bool = Field(
        False, description="Leave out rows that cannot be read, instead of stopping at them."
    )
    split: list[float] = Field(
        [0.8, 0.1, 0.1], description="The shares for training, validation and test."
    )
    split_by: Column = Field(
        "location",
        description='What stays together in a split: "location" (equal points), "row" (nothing), '
        "or the rows that agree in this column.",
    )
    train_on: Literal["auto", "split", "all", "both"] = Field(
        "auto",
        description="The rows that the bridge learns: the training `split`, or `all`. With `both` "
        "it learns all, and a twin that learns the split gives the held-out likelihood.",
    )
    smoothing: Smoothing = Field("auto", description="How the training points become a density.")
    kernels: KernelsSpec = Field(
        default_factory=KernelsSpec, description="The axes, peaks and tails of the smoothing."
    )

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("expected an http(s) address; name a local file with `path`")
        return url

    @field_validator("sha256")
    @classmethod
    def _checksum(cls, digest: str | None) -> str | None:
        if digest is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
            raise ValueError("expected 64 hexadecimal digits, as `sha256sum FILE` prints them")
        return digest and digest.lower()

    @field_validator("rotation")
    @classmethod
    def _rotation_form(cls, form: str | None) -> str | None:
        if form is None or form in ("wxyz", "xyzw", "matrix", "rotation_vector"):
            return form
        euler = re.fullmatch(r"(intrinsic|extrinsic) +([xyz]{3})", form.lower())
        if not euler or euler[2][1] in (euler[2][0], euler[2][2]):
            raise ValueError(
                'expected "wxyz", "xyzw", "matrix", "rotation_vector", or the frame and axes of '
                'Euler angles, such as "intrinsic ZYX" (yaw, pitch, roll) or "extrinsic ZXZ"'
            )
        return f"{euler[1]} {euler[2].upper()}"

    @field_validator(
        "where", mode="before", json_schema_input_type=dict[str, Condition | _Value | Values]
    )
    @classmethod
    def _plain_values_are_conditions(cls, where: Any) -> Any:
        if where is None:
            return None
        if not isinstance(where, dict):
            raise ValueError('expected a table such as { mag = { min = 4.5 }, type = "quake" }')
        return {
            column: rule if isinstance(rule, dict | Condition) else {"one_of": rule}
            for column, rule in where.items()
        }

    @field_validator("group_by", mode="before", json_schema_input_type=Column | list[Column])
    @classmethod
    def _one_column_is_a_list(cls, columns: Any) -> Any:
        return [columns] if isinstance(columns, str | int) else columns

    @field_validator("split")
    @classmethod
    def _shares(cls, split: list[float]) -> list[float]:
        if len(split) != 3 or min(split) < 0 or not math.isclose(sum(split), 1, abs_tol=1e-6):
            raise ValueError(
                "expected three shares (train, validation, test) that add up to 1, "
                "such as [0.8, 0.1, 0.1]"
            )
        if split[0] == 0:
            raise ValueError("the first share is for training, and must be above 0")
        return split

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path`, or `url` with `sha256`")
        if self.url is not None and self.sha256 is None:
            raise ValueError("`url` needs `sha256`: `sha256sum FILE` prints it")
        if (self.group_by is None) != (self.keep is None):
            raise ValueError('`group_by` and `keep` ("first" or "last") go together: give both')
        return self
