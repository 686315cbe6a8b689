"""The spec itself, and its tables on the process and its training.

A value "auto" is chosen by the compiler from the problem, and a resolved spec holds the choice.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from rdsb import registry
from rdsb.spec import limits
from rdsb.spec.base import Auto, Model, Number, Options, Positive
from rdsb.spec.manifolds import ManifoldSpec
from rdsb.spec.marginals import Marginals, with_defaults
from rdsb.spec.wording import unknown_kind

Method = Literal[
    "auto", "implicit", "mean_matching", "markovian", "sinkhorn", "score_matching", "exact"
]
NotNegative = Annotated[float, Field(ge=0, le=limits.LARGEST)]
TrainingSteps = Annotated[int, Field(ge=1, le=limits.TRAINING_STEPS)]
LearningRate = Annotated[float, Field(gt=0, le=10)]
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=limits.SAMPLES)]
_PAIR = Field(min_length=2, max_length=2)
_PER_ITERATION = Field(min_length=1, max_length=limits.ITERATIONS)
SCHEDULES = ("steps", "learning_rate")


class ScalingSpec(Model):
    """The centring and scaling of flat axes inside the model. Results are in the user's units."""

    origin: Auto | Number | list[Number] = Field(
        default="auto", description="What is subtracted: one number, or one for each flat axis."
    )
    axes: Auto | Positive | list[Positive] = Field(
        default="auto",
        description="The noise on each flat axis, as a multiple of `time.volatility`. It is 1 if "
        "the volatility is given, and otherwise follows the marginals' spread on that axis.",
    )
    length: Auto | Positive = Field(
        default="auto",
        description="The model's unit of length, if all axes are flat. It affects only rounding.",
    )


class ReferenceSpec(Model):
    """The process that the bridge stays closest to: dX = drift dt + g(t) dB."""

    kind: Literal["auto", "brownian", "ornstein_uhlenbeck", "langevin"] = Field(
        default="auto",
        description="`brownian` has no drift. `ornstein_uhlenbeck` (flat space) pulls towards a "
        "normal law. `langevin` (spaces that are not compact) pulls towards the prior.",
    )
    mean: Number | list[Number] = Field(
        default=0.0, description="Centre of the law that `ornstein_uhlenbeck` settles to."
    )
    scale: Positive = Field(
        default=1.0, description="Standard deviation of the law that it settles to."
    )


class VolatilitySchedule(Model):
    """A volatility whose square changes with time."""

    kind: Literal["linear", "triangular"] = Field(
        description="`linear` goes from the first value at t = 0 to the second at the horizon; "
        "`triangular` reaches the second half way and returns."
    )
    squared: Annotated[list[NotNegative], _PAIR] = Field(description="g² from, to.")

    @field_validator("squared")
    @classmethod
    def _has_noise(cls, squared: list[float]) -> list[float]:
        if max(squared) < limits.SMALLEST**2:
            raise ValueError(
                "is zero throughout, and a bridge needs noise; make one value positive"
            )
        return squared


class TimeSpec(Model):
    """The noise of the reference process, and the time grid on which paths are simulated."""

    horizon: Positive = Field(default=1.0, description="The time at which the prior holds.")
    steps: int = Field(
        default=100, ge=1, le=limits.TIME_STEPS, description="Steps of the time grid."
    )
    volatility: Auto | Positive | VolatilitySchedule = Field(
        default="auto", description="g: a constant, or a table that schedules g²."
    )
    grid: Literal["auto", "uniform", "refined"] = Field(
        default="auto",
        description="`refined` shortens the steps towards an end whose marginal has fine detail.",
    )
    finest: Auto | Annotated[list[Positive], _PAIR] = Field(
        default="auto",
        description="The smallest lengths to resolve, at the data and at the prior, as distances "
        "on the manifold.",
    )
    extent: Auto | Annotated[list[Positive], _PAIR] = Field(
        default="auto",
        description="The spread of the data and of the prior, each along its widest axis. Learned "
        "steps leap over noise that is much wider.",
    )
    solver: Literal["auto", "walk", "midpoint"] = Field(
        default="auto",
        description="`walk` is the geodesic random walk; `midpoint` has second order. Each makes "
        "one network evaluation a step.",
    )


def _known_network(kind: str) -> str:
    if kind not in registry.BUILT_IN["network"] and kind not in registry.names("network"):
        raise ValueError(unknown_kind(kind, registry.BUILT_IN["network"], "network"))
    return kind


class NetworkSpec(Model):
    """The network of each drift."""

    kind: Annotated[str, AfterValidator(_known_network)] = Field(
        default="auto",
        description="`mlp`; `multiresolution`, which puts grids of learned features before it, "
        "for data with fine detail; or a name added with `rdsb.register_network`.",
    )
    width: Auto | Annotated[int, Field(ge=1, le=16_384)] = Field(
        default="auto", description="Units in each hidden layer."
    )
    depth: Auto | Annotated[int, Field(ge=1, le=64)] = Field(
        default="auto", description="Hidden layers."
    )
    frequencies: Auto | Annotated[int, Field(ge=0, le=16_384)] = Field(
        default="auto", description="Random Fourier features of the point; 0 for none."
    )
    bandwidth: Auto | Positive = Field(
        default="auto",
        description="Highest frequency of the Fourier features, in radians per unit length.",
    )
    table_size: Auto | Annotated[int, Field(ge=1, le=2**24)] = Field(
        default="auto", description="Entries in each level of the `multiresolution` grid."
    )
    precision: Literal["auto", "float32", "float64"] = Field(
        default="auto",
        description="Floating-point type of the built-in networks' weights, which is at most the "
        "run's. `auto` is the run's `precision` if that is given, and otherwise float32.",
    )
    potential: Auto | bool = Field(
        default="auto",
        description="Whether each drift is the gradient of an `mlp`, which costs twice as much. "
        "`markovian` needs that at low noise.",
    )
    zoom: Auto | Annotated[list[bool], _PAIR] = Field(
        default="auto",
        description="Whether the networks that lead to the data, and to the prior, measure each "
        "axis by that marginal's spread on it. It suits regional data and unequal axes.",
    )
    options: Options = Field(
        default={}, description="Keyword arguments of a registered network's factory."
    )


class IpfSpec(Model):
    """The training method and its schedule."""

    method: Method = Field(
        default="auto",
        description="How the bridge is found. `auto` picks a method that trains networks, never "
        "`exact`.",
    )
    iterations: Auto | Annotated[int, Field(ge=1, le=limits.ITERATIONS)] = Field(
        default="auto",
        description="IPF iterations. Where `steps` or `learning_rate` is a list, `auto` is its "
        "length.",
    )
    extra_iterations: Auto | Annotated[int, Field(ge=0, le=limits.ITERATIONS)] = Field(
        default="auto",
        description="The most iterations that `markovian` adds while its pairing has not settled.",
    )
    steps: Auto | TrainingSteps | Annotated[list[TrainingSteps], _PER_ITERATION] = Field(
        default="auto",
        description="Training steps of each network in an iteration: one number, or one for each "
        "iteration.",
    )
    learning_rate: Auto | LearningRate | Annotated[list[LearningRate], _PER_ITERATION] = Field(
        default="auto", description="Learning rate at the start: of the run, or of each iteration."
    )
    batch: Auto | Annotated[int, Field(ge=1, le=2**22)] = Field(
        default="auto", description="Points in each training step."
    )
    forward_shares: Auto | Annotated[list[Share], _PAIR] = Field(
        default="auto",
        description="The shares of `batch` and of `learning_rate` that the forward networks use. "
        "Each is 1 where that key is given.",
    )
    backward_shares: Auto | Annotated[list[Share], _PAIR] = Field(
        default="auto", description="The same for the backward networks."
    )
    even_times: Auto | Annotated[float, Field(ge=0, lt=1)] = Field(
        default="auto",
        description="The share of a batch of bridge matching that is spread evenly in time. The "
        "rest crowds towards the end that the drift leads to.",
    )
    paths: Auto | Count = Field(
        default="auto", description="Paths or pairs in the pool that batches are drawn from."
    )
    refresh: Auto | TrainingSteps = Field(
        default="auto", description="Training steps between fresh pools."
    )
    cells: Auto | Annotated[int, Field(ge=1, le=2**16)] = Field(
        default="auto",
        description="Cells of each marginal in the Sinkhorn problem; for `exact`, grid rows.",
    )
    ema: Auto | Annotated[float, Field(ge=0, lt=1)] = Field(
        default="auto", description="Decay of the moving average of the weights; 0 for none."
    )
    weight_decay: Auto | Annotated[float, Field(ge=0, le=10)] = Field(
        default="auto",
        description="Decay of the hidden layers' weights, per unit of learning rate.",
    )
    optimizer: Literal["auto", "adam", "muon"] = Field(
        default="auto", description="The optimiser of the networks."
    )
    divergence: Literal["auto", "exact", "hutchinson"] = Field(
        default="auto", description="How an implicit loss takes the divergence."
    )
    loss: Literal["auto", "denoising", "transition", "implicit"] = Field(
        default="auto",
        description="The loss of `score_matching`: on the heat kernel's score, on the score of "
        "one short step, or with a divergence.",
    )
    warm_start: bool = Field(
        default=True, description="Start each iteration from the weights of the one before."
    )

    @model_validator(mode="before")
    @classmethod
    def _count_iterations(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("iterations", "auto") == "auto":
            for name in SCHEDULES:
                if isinstance(values := table.get(name), list) and values:
                    return {**table, "iterations": min(len(values), limits.ITERATIONS)}
        return table


class FewStepSpec(Model):
    """A sampler trained for a coarse time grid, which `rdsb sample --steps` then uses."""

    steps: int = Field(default=10, ge=0, le=1_000, description="Its steps; 0 turns it off.")
    training_steps: Auto | Annotated[int, Field(ge=0, le=limits.TRAINING_STEPS)] = Field(
        default="auto", description="Training steps spent on it."
    )
    components: int = Field(
        default=4, ge=1, le=64, description="Normal laws in the mixture that each step draws from."
    )


class EvaluationSpec(Model):
    """How the finished run is measured. A change here evaluates it again, without training."""

    samples: Auto | Annotated[int, Field(ge=16, le=limits.SAMPLES)] = Field(
        default="auto", description="Paths sampled in each direction for the final metrics."
    )
    tolerance: float = Field(
        default=1e-3, ge=1e-10, le=1, description="Tolerance of the likelihood ODE."
    )
    every_iteration: bool = Field(
        default=False, description="Also compute the held-out likelihood after each iteration."
    )
    required: bool = Field(
        default=True,
        description="Exit with code 3 if the verdict fails. Turn it off for a baseline that is "
        "expected to fall short.",
    )


class Spec(Model):
    """One experiment: a bridge between two laws on a manifold, and how to learn it."""

    format: int = Field(
        default=limits.FORMAT, ge=1, le=limits.FORMAT, description="Version of the spec language."
    )
    title: Annotated[str, Field(max_length=500)] | None = Field(
        default=None, description="Shown in figures and reports; no part of the run's identity."
    )
    seed: int = Field(
        default=0, ge=0, le=limits.SEED, description="Seeds the split, training and evaluation."
    )
    precision: Literal["auto", "float32", "float64"] = Field(
        default="auto",
        description="Floating-point type of training and sampling. `auto` is float32 unless that "
        "would round away a marginal's detail.",
    )
    manifold: ManifoldSpec = Field(description="The space on which the bridge runs.")
    marginals: Marginals = Field(description="The laws at the two ends.")
    scaling: ScalingSpec = Field(
        default_factory=ScalingSpec, description="The model's own coordinates on flat axes."
    )
    reference: ReferenceSpec = Field(
        default_factory=ReferenceSpec, description="The drift of the reference process."
    )
    time: TimeSpec = Field(default_factory=TimeSpec, description="The noise and the time grid.")
    network: NetworkSpec = Field(default_factory=NetworkSpec, description="The networks.")
    ipf: IpfSpec = Field(default_factory=IpfSpec, description="The method and its schedule.")
    few_step: FewStepSpec = Field(default_factory=FewStepSpec, description="The few-step sampler.")
    evaluation: EvaluationSpec = Field(
        default_factory=EvaluationSpec, description="The measurements."
    )

    @field_validator("marginals", mode="before")
    @classmethod
    def _suit_manifold(cls, marginals: Any, info: ValidationInfo) -> Any:
        if isinstance(marginals, dict) and "manifold" in info.data:
            return with_defaults(marginals, info.data["manifold"])
        return marginals
