"""How the points of a file are smoothed into a law."""

from typing import Annotated, Literal

from pydantic import Field

from rdsb.spec.base import Model

Width = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class FittedSmoothing(Model):
    """The parameters that `smoothing = "auto"` resolves to."""

    floor: Width = Field(description="The width of the narrowest kernel.")


Smoothing = Literal["auto", "none"] | Width | FittedSmoothing
