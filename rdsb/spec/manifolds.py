"""The `[manifold]` table."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, Tag

from rdsb import registry
from rdsb.errors import InputError
from rdsb.spec import limits
from rdsb.spec.base import REGISTERED, Model, Options, by_kind

Dimension = Annotated[int, Field(ge=1, le=limits.DIMENSION)]


class Space(Model):
    """What a spec can know of a manifold without building it. None stands for unknown."""

    kind: str

    @property
    def compact(self) -> bool | None:
        return None

    @property
    def dimension(self) -> int | None:
        return None

    @property
    def origin(self) -> list[float] | None:
        """The default `mean`, which also tells how many numbers a `mean` has."""
        return None

    @property
    def angles(self) -> list[bool] | None:
        """Which coordinates are angles, in a space made of circles and lines alone."""
        return None

    @property
    def has_lines(self) -> bool:
        """Whether it is flat space, or has that as a factor."""
        return self.kind == "euclidean"

    @property
    def name(self) -> str:
        """What messages call this manifold."""
        return self.kind

    def centred_on(self, flat: Iterator[float]) -> list[float]:
        """The default `mean`, with the next values of `flat` on its flat axes."""
        if self.origin is None:
            raise InputError(
                f"marginals.prior: is missing, and {self.name} has no default; give its `mean`"
            )
        return [next(flat) if self.has_lines else x for x in self.origin]

    def point_problem(self, point: list[float]) -> str | None:
        """Why a `mean` of the right length is no point, and the fix; None if it is one."""
        return None


class _AnyDimension(Space):
    dim: Dimension

    @property
    def dimension(self) -> int:
        return self.dim

    @property
    def compact(self) -> bool:
        return self.kind in ("sphere", "torus")

    @property
    def origin(self) -> list[float]:
        return [0.0] * self.dim

    @property
    def angles(self) -> list[bool] | None:
        return [self.kind == "torus"] * self.dim if self.kind in ("torus", "euclidean") else None

    @property
    def name(self) -> str:
        return f"{self.kind} (dim = {self.dim})"


class SphereSpec(_AnyDimension):
    """The unit sphere. A `mean` is a vector of dim + 1 numbers, which is normalised."""

    kind: Literal["sphere"] = "sphere"
    dim: Dimension = Field(description="Dimension of the surface: 2 for the globe.")

    @property
    def origin(self) -> list[float]:
        return [0.0] * self.dim + [1.0]

    def point_problem(self, point: list[float]) -> str | None:
        if math.hypot(*point) < limits.SMALLEST:
            return "is zero, which has no direction; give a vector that is not zero"
        return None


class TorusSpec(_AnyDimension):
    """The flat torus [0, 2π)^dim. A `mean` is dim angles in radians."""

    kind: Literal["torus"] = "torus"
    dim: Dimension = Field(description="Number of angles.")


class EuclideanSpec(_AnyDimension):
    """Flat space. A `mean` is dim coordinates."""

    kind: Literal["euclidean"] = "euclidean"
    dim: Dimension = Field(description="Number of coordinates.")


class HyperbolicSpec(_AnyDimension):
    """Hyperbolic space of curvature −1. A `mean` is dim coordinates in the Poincaré ball."""

    kind: Literal["hyperbolic"] = "hyperbolic"
    dim: Dimension = Field(description="Dimension: 2 for the hyperbolic plane.")

    def point_problem(self, point: list[float]) -> str | None:
        if (length := math.hypot(*point)) >= 1:
            return (
                f"lies outside the Poincaré ball (its length is {length:g}); a point at distance "
                "d from the origin has length tanh(d/2), below 1"
            )
        return None


class RotationsSpec(Space):
    """Rotations of three-dimensional space. A `mean` is a quaternion w, x, y, z."""

    kind: Literal["so3"] = "so3"

    @property
    def compact(self) -> bool:
        return True

    @property
    def dimension(self) -> int:
        return 3

    @property
    def origin(self) -> list[float]:
        return [1.0, 0.0, 0.0, 0.0]

    def point_problem(self, point: list[float]) -> str | None:
        if math.hypot(*point) < limits.SMALLEST:
            return "is zero, which is no rotation; the identity is [1, 0, 0, 0]"
        return None


class RegisteredManifold(Space):
    """A manifold added with `rdsb.register_manifold`."""

    kind: str = Field(description="The name under which it was registered.")
    options: Options = Field(default={}, description="Keyword arguments of its factory.")

    def build(self) -> Any:
        """The manifold that the registered factory makes of the options."""
        try:
            return registry.lookup("manifold", self.kind)(**self.options)
        except (TypeError, ValueError) as error:
            raise InputError(f"manifold.options do not suit {self.kind!r}: {error}") from error


class ProductSpec(Space):
    """A product, such as so3 × euclidean for poses. A `mean` joins those of the factors."""

    kind: Literal["product"] = "product"
    factors: list["ManifoldSpec"] = Field(
        min_length=1,
        max_length=limits.FACTORS,
        description="The manifolds to multiply, each a table like `[manifold]`.",
    )

    @property
    def compact(self) -> bool | None:
        known = [factor.compact for factor in self.factors]
        return False if False in known else None if None in known else True

    @property
    def dimension(self) -> int | None:
        known = [factor.dimension for factor in self.factors]
        return None if None in known else sum(filter(None, known))

    @property
    def origin(self) -> list[float] | None:
        known = [factor.origin for factor in self.factors]
        return None if None in known else [x for origin in known for x in origin or ()]

    @property
    def angles(self) -> list[bool] | None:
        known = [factor.angles for factor in self.factors]
        return None if None in known else [x for angles in known for x in angles or ()]

    @property
    def has_lines(self) -> bool:
        return any(factor.has_lines for factor in self.factors)

    @property
    def name(self) -> str:
        return " × ".join(factor.name for factor in self.factors)

    def centred_on(self, flat: Iterator[float]) -> list[float]:
        return [x for factor in self.factors for x in factor.centred_on(flat)]

    def point_problem(self, point: list[float]) -> str | None:
        for factor in self.factors:
            size = len(factor.origin or ())
            if problem := factor.point_problem(point[:size]):
                return f"its part on {factor.name} {problem}"
            point = point[size:]
        return None


ManifoldSpec = Annotated[
    Annotated[SphereSpec, Tag("<sphere>")]
    | Annotated[TorusSpec, Tag("<torus>")]
    | Annotated[EuclideanSpec, Tag("<euclidean>")]
    | Annotated[HyperbolicSpec, Tag("<hyperbolic>")]
    | Annotated[RotationsSpec, Tag("<so3>")]
    | Annotated[ProductSpec, Tag("<product>")]
    | Annotated[RegisteredManifold, Tag(REGISTERED)],
    by_kind("manifold"),
]
ProductSpec.model_rebuild()
