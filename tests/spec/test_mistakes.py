import pytest

from rdsb import load_spec
from rdsb.spec import limits

FLAT = ("manifold.kind=euclidean", 'marginals.data={kind="normal"}')
DISC = ("manifold.kind=hyperbolic", 'marginals.data={kind="wrapped_normal"}')
TORUS = ("manifold.kind=torus", 'marginals.data={kind="uniform"}')
ROTATIONS = ("manifold.kind=so3", 'marginals.data={kind="wrapped_normal"}')
LANGEVIN = (*DISC, "reference.kind=langevin")
VMF = 'marginals.data={kind="von_mises_fisher", mean=[0, 0, 1], concentration=5}'


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["ipf.itertions=2"], "ipf.itertions: unknown key; did you mean iterations?"),
        (["ipf.lr=0.1"], "did you mean learning_rate?"),
        (["volatility=0.3"], "volatility: unknown key here; it belongs in [time]"),
        (["ipf.seed=1"], "it belongs above all tables"),
        (["time.zzz=1"], "use horizon, steps, volatility"),
        (["ipf.method=sinkorn"], 'did you mean "sinkhorn"?'),
        (["ipf.batch=atuo"], 'must be "auto" or a whole number, not "atuo"; did you mean "auto"?'),
        (["manifold.kind=spehre"], 'manifold.kind: "spehre" is no manifold; did you mean "sphere"'),
        (["marginals.data.kind=Gaussian"], 'did you mean "normal"?'),
        (["network.kind=zzz"], "--plugin"),
        (["marginals.prior.scale=1"], "marginals.prior.kind: is missing"),
        (["marginals.prior=uniform"], "marginals.prior: must be a table"),
        (["marginals.prior.kind=von_mises_fisher"], "marginals.prior.mean: is missing"),
        (["time.steps=1e3"], "write 1000"),
        (['time.steps="10"'], "leave out the quotes"),
        (["seed=true"], "seed: must be a whole number, not true"),
        (["time.horizon=nan"], "time.horizon: must be a finite number"),
        (["time.volatility=inf"], "time.volatility: must be a finite number"),
        (["time.volatility=0"], "time.volatility: must be at least"),
        (['time.volatility={kind="linear", squared=[0, 0]}'], "squared: is zero throughout"),
        (['time.volatility={kind="linear", squared=[1]}'], "needs a length of at least 2"),
        (["ipf.steps=[10, -1]"], "ipf.steps.1: must be at least 1, not -1"),
        (["marginals.data.degree=2", "marginals.data.order=4"], "mean degree = 4, order = 2"),
        (["marginals.data.degree=100000"], f"must be at most {limits.HARMONIC_DEGREE}"),
        (["time.steps=1000000000"], f"must be at most {limits.TIME_STEPS}"),
        (["ipf.iterations=3", "ipf.steps=[1, 2]"], "ipf.steps: has length 2, but there are 3"),
        (["ipf.steps=[1, 2]", "ipf.learning_rate=[0.1]"], "ipf.learning_rate: has length 1"),
        (["network.options.a=1"], "only for a registered network"),
        (["network.options.a=nan"], "network.options: holds a date, nan or inf"),
        (["manifold.dim=3"], "exists only on the sphere with dim = 2"),
        ([*TORUS, "manifold.dim=100000"], f"manifold.dim: must be at most {limits.DIMENSION}"),
        ([*TORUS, "manifold.dim=7", "ipf.method=exact"], 'ipf.method: "exact" needs a grid'),
        ([*TORUS, VMF], 'use "wrapped_normal"'),
        ([*ROTATIONS, VMF], 'use "wrapped_normal"'),
        ([*DISC, "marginals.prior.kind=uniform"], "only on a compact space"),
        ([*DISC, "marginals.data.kind=normal"], "only in euclidean space"),
        ([*DISC, "marginals.data.mean=[0.6, 0.8]"], "outside the Poincaré ball"),
        ([VMF, "marginals.data.mean=[10, 20]"], "marginals.data.mean: has length 2"),
        ([VMF, "marginals.data.mean=[0, 0, 0]"], "marginals.data.mean: is zero"),
        ([*ROTATIONS, "marginals.data.mean=[0, 0, 0, 0]"], "is no rotation"),
        ([*FLAT, "marginals.data.mean=[1]"], "has length 1"),
        ([*FLAT, "marginals.data.scale=[1, 2, 3]"], "marginals.data.scale: has length 3"),
        (["reference.kind=langevin"], "for spaces that are not compact"),
        ([*DISC, "reference.kind=ornstein_uhlenbeck"], "only in euclidean space"),
        ([*FLAT, "reference.scale=2"], 'reference.scale: needs kind = "ornstein_uhlenbeck"'),
        ([*LANGEVIN, "ipf.method=markovian"], "needs the transition kernel"),
        ([*LANGEVIN, "ipf.method=score_matching", "ipf.loss=denoising"], "ipf.loss:"),
        ([*LANGEVIN, "ipf.method=exact"], "cannot follow the drift"),
        ([*LANGEVIN, 'marginals.prior={kind="file", path="a.csv"}'], "a file does not give"),
        (
            ['marginals.prior={kind="mixture", components=[{kind="file", path="a.csv"}]}'],
            'marginals.prior.components.0.kind: "file" cannot stand here',
        ),
        (
            [*FLAT, 'marginals.prior={kind="mixture", components=[{kind="uniform"}]}'],
            "marginals.prior.components.0.kind:",
        ),
        (
            ['marginals.data={kind="file", file="a.csv"}'],
            "data.file: unknown key; did you mean path",
        ),
    ],
)
def test_a_mistake_names_its_key_and_fix(base, refusal, overrides, expected):
    assert expected in refusal(base, *overrides)


@pytest.mark.parametrize(
    "overrides",
    [
        ["ipf.method=exact"],
        [*TORUS, "manifold.dim=1", "ipf.method=exact"],
        [*LANGEVIN, "ipf.method=score_matching"],
        [*FLAT, "reference.kind=ornstein_uhlenbeck", "reference.mean=[1, 2]"],
        ['time.volatility={kind="linear", squared=[0, 1]}'],
        ["marginals.data.order=-4"],
    ],
)
def test_the_neighbours_of_mistakes_are_accepted(base, overrides):
    assert load_spec(base, overrides) != load_spec(base)


def test_each_factor_checks_its_part_of_a_mean(base, refusal):
    product = 'manifold={kind="product", factors=[{kind="so3"}, {kind="hyperbolic", dim=1}]}'
    data = 'marginals.data={kind="wrapped_normal", mean=[2, 0, 0, 0, 2]}'
    assert "its part on hyperbolic (dim = 1) lies outside" in refusal(base, product, data)


def test_all_mistakes_come_together_each_with_its_source(base, write, refusal):
    middle = write("middle.toml", 'extends = "base.toml"\n[time]\nhorizon = -1\n')
    top = write("top.toml", 'extends = "middle.toml"\nsede = 1\n[marginals.prior]\nkind="normal"')
    first, *lines = refusal(top, "time.steps=0").splitlines()
    assert first == "4 mistakes:"
    assert {tuple(line.strip().split(": ")[:2]) for line in lines} == {
        (str(middle), "time.horizon"),
        (str(top), "sede"),
        (str(top), "marginals.prior.kind"),
        ("--set", "time.steps"),
    }


def test_a_misspelt_required_key_is_one_mistake(base, write, refusal):
    path = write("a.toml", base.read_text().replace("degree", "degre"))
    assert refusal(path) == f"{path}: marginals.data.degre: unknown key; did you mean degree?"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "manifold: is missing"),
        ("seed = 1\nseed = 2", "line 2"),
        ("seed =\u00a01", "invisible character U+00A0"),
        ("title = “a”", 'use plain "quotes"'),
        (r'extends = "C:\data\a.toml"', "'single quotes'"),
        ("format = 2\nnew_key = 1", "upgrade rdsb"),
        ("seed = 1".encode("utf-16"), "save it as UTF-8"),
        pytest.param("#" * (limits.SPEC_BYTES + 1), "larger than the limit", id="large"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "nest deeper", id="deep lists"),
        pytest.param("a." * 100 + "b = 1", "nest deeper", id="deep tables"),
        pytest.param("seed = " + "9" * 5000, "more than 64 bits", id="long integer"),
        pytest.param("seed = 0x" + "f" * 5000, "more than 64 bits", id="long hexadecimal"),
    ],
)
def test_a_file_that_is_no_spec_is_refused(write, refusal, content, expected):
    path = write("a.toml", content)
    message = refusal(path)
    assert expected in message
    assert str(path) in message


def test_a_flood_of_mistakes_is_cut_short(base, write, refusal):
    path = write("a.toml", base.read_text() + "".join(f"k{i} = 1\n" for i in range(5000)))
    first, *lines = refusal(path).splitlines()
    assert first == f"The first {len(lines)} mistakes:"


def test_a_mixture_is_limited_in_components_and_written_size(base, refusal):
    def mixture(part, count):
        return f'{{kind="mixture", components=[{", ".join([part] * count)}]}}'

    inner = mixture('{kind="normal"}', 40)
    assert "has 1,600 components" in refusal(base, *FLAT, f"marginals.data={mixture(inner, 40)}")
    wide = ("manifold.dim=1024", f"marginals.data={mixture(inner, 3)}")
    assert "with its defaults written out" in refusal(base, *FLAT, *wide)


def test_a_missing_file_is_refused(tmp_path, refusal):
    assert "cannot be read" in refusal(tmp_path / "none.toml")


def test_a_spec_saved_on_windows_reads_the_same(base, write):
    saved = write("windows.toml", base.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_spec(saved) == load_spec(base)
