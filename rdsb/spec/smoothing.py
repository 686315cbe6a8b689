"""How the points of a file are smoothed into a law."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from rdsb.spec.base import Model, Positive

FEATURES = 11

_Coefficient = Annotated[float, Field(ge=-1000, le=1000)]
_Biases = Annotated[list[_Coefficient], Field(min_length=1, max_length=32)]
_Slopes = Annotated[list[_Coefficient], Field(min_length=FEATURES, max_length=FEATURES)]


class FittedSmoothing(Model):
    """The adaptive smoothing that "auto" resolves to; it is written by a run, not by hand."""

    floor: Positive = Field(description="The narrowest scale; each next one is twice as wide.")
    round_biases: _Biases = Field(description="Log-odds of the round kernel at each scale.")
    elongated_biases: _Biases = Field(description="Log-odds of the elongated one at each scale.")
    round_slopes: _Slopes = Field(description="How the surroundings change the round log-odds.")
    elongated_slopes: _Slopes = Field(description="How they change the elongated log-odds.")

    @model_validator(mode="after")
    def _same_scales(self) -> Self:
        if len(self.round_biases) != len(self.elongated_biases):
            raise ValueError(
                'round_biases and elongated_biases differ in length; set smoothing = "auto" to '
                "fit them again"
            )
        return self


def _form(value: Any) -> str | None:
    if isinstance(value, dict | FittedSmoothing):
        return "<fitted>"
    if value in ("auto", "learned", "jitter", "none"):
        return "<word>"
    return "<width>" if type(value) in (int, float) else None


Smoothing = Annotated[
    Annotated[Literal["auto", "learned", "jitter", "none"], Tag("<word>")]
    | Annotated[Positive, Tag("<width>")]
    | Annotated[FittedSmoothing, Tag("<fitted>")],
    Discriminator(
        _form,
        custom_error_type="smoothing",
        custom_error_message='expected "auto", "learned", "jitter", "none" or a width, like 0.01',
    ),
]
