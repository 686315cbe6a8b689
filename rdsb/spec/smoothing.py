"""How the points of a file are smoothed into a law."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from rdsb.spec.base import Auto, Model, Positive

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
    added_variance: Positive | None = Field(
        default=None,
        description="What the kernels add along an axis; the points are drawn in by it.",
    )

    @model_validator(mode="after")
    def _same_scales(self) -> Self:
        if len(self.round_biases) != len(self.elongated_biases):
            raise ValueError(
                'round_biases and elongated_biases differ in length; set smoothing = "auto" to '
                "fit them again"
            )
        return self


class KernelsSpec(Model):
    """What the kernels of any smoothing have in common. Their widths are multiples of `axes`."""

    axes: Auto | Positive | list[Positive] = Field(
        default="auto",
        description="The unit of a width on each flat axis, angle and curved factor, or one for "
        "all. It follows the data's spread there, and is 1 where `smoothing` gives the widths.",
    )
    heavy: Auto | Annotated[float, Field(gt=0, le=1)] = Field(
        default="auto",
        description="A location with more than this share of the weight is kept as a narrow peak.",
    )
    background: Literal["auto", "wide"] | Positive = Field(
        default="auto",
        description="The width of the kernels that carry 0.1% of the mass. `wide` spreads it "
        "uniformly, or over a normal law wider than the data.",
    )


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
