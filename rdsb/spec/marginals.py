"""The `[marginals.data]` and `[marginals.prior]` tables."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, Tag, model_validator

from rdsb.spec import limits
from rdsb.spec.base import REGISTERED, Model, Number, Options, Positive, Table, by_kind
from rdsb.spec.files import FileMarginal
from rdsb.spec.manifolds import ProductSpec, RegisteredManifold, Space

SIDES = ("data", "prior")

Mean = Annotated[
    list[Number],
    BeforeValidator(
        lambda mean: [mean] if type(mean) in (int, float) else mean,
        json_schema_input_type=float | list[float],
    ),
]


class AutoSpec(Model):
    """The default prior where there are flat axes: normal, with the data's means and spreads."""

    kind: Literal["auto"] = "auto"


class UniformSpec(Model):
    """The uniform law, on a compact manifold."""

    kind: Literal["uniform"] = "uniform"


class SphericalHarmonicSpec(Model):
    """A density on S² made of the real component of `scipy.special.sph_harm_y`."""

    kind: Literal["spherical_harmonic"] = "spherical_harmonic"
    degree: int = Field(ge=0, le=limits.HARMONIC_DEGREE, description="The degree l.")
    order: int = Field(description="The order m, from −degree to degree.")
    part: Literal["positive", "absolute"] = Field(
        default="positive", description="What of the real component makes the density."
    )

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if abs(self.order) > self.degree:
            raise ValueError(
                f"no harmonic has degree {self.degree} and order {self.order}, as the order cannot "
                f"exceed the degree; you probably mean degree = {abs(self.order)}, "
                f"order = {self.degree}"
            )
        return self


class VonMisesFisherSpec(Model):
    """The density exp(concentration · ⟨mean, x⟩), normalised, on a sphere."""

    kind: Literal["von_mises_fisher"] = "von_mises_fisher"
    mean: list[Number] = Field(description="The direction of the mode; it is normalised.")
    concentration: float = Field(
        ge=0, le=limits.LARGEST, description="About 1 / width², in radians; 0 is uniform."
    )


class WrappedNormalSpec(Model):
    """A normal law in the tangent space at `mean`, carried onto the manifold by exp."""

    kind: Literal["wrapped_normal"] = "wrapped_normal"
    mean: Mean = Field(
        default=[],
        description="The centre; by default the origin. On a torus or in flat space, one number "
        "serves every axis.",
    )
    scale: Positive | list[Positive] = Field(
        default=1.0,
        description="Standard deviation along each direction: one number, or one for each flat "
        "axis, angle and curved factor.",
    )


class NormalSpec(Model):
    """A normal law with independent axes, in flat space."""

    kind: Literal["normal"] = "normal"
    mean: Mean = Field(
        default=[], description="The centre; by default the origin. One number serves every axis."
    )
    scale: Positive | list[Positive] = Field(
        default=1.0, description="Standard deviation: one for all axes, or one for each."
    )


class RegisteredMarginal(Model):
    """A law added with `rdsb.register_marginal`."""

    kind: str = Field(description="The name under which it was registered.")
    options: Options = Field(default={}, description="Keyword arguments of its factory.")


class MixtureSpec(Model):
    """A weighted sum of laws."""

    kind: Literal["mixture"] = "mixture"
    components: list["ComponentSpec"] = Field(
        min_length=1,
        max_length=limits.COMPONENTS,
        description="The laws: each a marginal of any kind but `file`, with a `weight`.",
    )

    @model_validator(mode="before")
    @classmethod
    def _is_small_enough(cls, table: Any) -> Any:
        if (count := _count_components(table)) > limits.COMPONENTS:
            raise ValueError(
                f"has {count:,} components, and the limit is {limits.COMPONENTS:,}; give so "
                "detailed a law as a file of points"
            )
        return table


def _count_components(law: Any) -> int:
    match law:
        case {"components": list(components)}:
            return sum(map(_count_components, components))
    return 1


class Weighted(Model):
    """What a component of a mixture has beside the keys of its kind."""

    weight: Positive = Field(default=1.0, description="Its share, relative to the other weights.")


class _Auto(Weighted, AutoSpec): ...


class _Uniform(Weighted, UniformSpec): ...


class _SphericalHarmonic(Weighted, SphericalHarmonicSpec): ...


class _VonMisesFisher(Weighted, VonMisesFisherSpec): ...


class _WrappedNormal(Weighted, WrappedNormalSpec): ...


class _Normal(Weighted, NormalSpec): ...


class _Mixture(Weighted, MixtureSpec): ...


class _Registered(Weighted, RegisteredMarginal): ...


ComponentSpec = Annotated[
    Annotated[_Auto, Tag("<auto>")]
    | Annotated[_Uniform, Tag("<uniform>")]
    | Annotated[_SphericalHarmonic, Tag("<spherical_harmonic>")]
    | Annotated[_VonMisesFisher, Tag("<von_mises_fisher>")]
    | Annotated[_WrappedNormal, Tag("<wrapped_normal>")]
    | Annotated[_Normal, Tag("<normal>")]
    | Annotated[_Mixture, Tag("<mixture>")]
    | Annotated[_Registered, Tag(REGISTERED)],
    by_kind("marginal"),
]
MarginalSpec = Annotated[
    Annotated[AutoSpec, Tag("<auto>")]
    | Annotated[UniformSpec, Tag("<uniform>")]
    | Annotated[SphericalHarmonicSpec, Tag("<spherical_harmonic>")]
    | Annotated[VonMisesFisherSpec, Tag("<von_mises_fisher>")]
    | Annotated[WrappedNormalSpec, Tag("<wrapped_normal>")]
    | Annotated[NormalSpec, Tag("<normal>")]
    | Annotated[MixtureSpec, Tag("<mixture>")]
    | Annotated[FileMarginal, Tag("<file>")]
    | Annotated[RegisteredMarginal, Tag(REGISTERED)],
    by_kind("marginal"),
]
_Mixture.model_rebuild()
MixtureSpec.model_rebuild()


class Marginals(Model):
    """The laws at the two ends of the bridge."""

    data: MarginalSpec = Field(description="The law at t = 0.")
    prior: MarginalSpec = Field(
        default=UniformSpec(),
        description="The law at t = horizon. By default uniform on a compact manifold, "
        '`kind = "auto"` where there are flat axes, and otherwise a wrapped normal of scale 1 at '
        "the origin.",
    )


def with_defaults(marginals: Table, manifold: Space) -> Table:
    """`[marginals]` as read, with the defaults that depend on the manifold written in."""
    if "prior" not in marginals and not _is_compact(manifold):
        marginals = {
            **marginals,
            "prior": {"kind": "auto" if manifold.has_lines else "wrapped_normal"},
        }
    return {side: _with_mean(law, manifold) for side, law in marginals.items()}


def _is_compact(manifold: Space) -> bool:
    if isinstance(manifold, ProductSpec):
        return all(map(_is_compact, manifold.factors))
    known = manifold.build() if isinstance(manifold, RegisteredManifold) else manifold
    return bool(known.compact)


def _with_mean(law: Any, manifold: Space) -> Any:
    match law:
        case {"kind": "mixture", "components": list(components)}:
            return {**law, "components": [_with_mean(part, manifold) for part in components]}
        case {"kind": "normal" | "wrapped_normal"} if origin := manifold.origin:
            mean = law.get("mean", origin)
            if type(mean) in (int, float) and manifold.kind in ("torus", "euclidean"):
                mean = [mean] * len(origin)
            return {**law, "mean": mean}
    return law
