"""Manifolds, marginals and networks that Python code adds, so that a spec can name them.

A spec only names what is registered; it never says what to import. Code is loaded by the user's
own program, by `--plugin` on the command line, or through the `rdsb.plugins` entry points of
installed packages.
"""

import functools
import importlib
import importlib.util
import re
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from rdsb.errors import InputError

Category = Literal["manifold", "marginal", "network"]
Factory = Callable[..., Any]

ENTRY_POINT_GROUP = "rdsb.plugins"
BUILT_IN: dict[Category, tuple[str, ...]] = {
    "manifold": ("sphere", "torus", "euclidean", "hyperbolic", "so3", "product"),
    "marginal": (
        "auto",
        "uniform",
        "spherical_harmonic",
        "von_mises_fisher",
        "wrapped_normal",
        "normal",
        "mixture",
        "file",
    ),
    "network": ("auto", "mlp", "multiresolution"),
}

_factories: dict[Category, dict[str, Factory]] = {category: {} for category in BUILT_IN}
_plugins: list[str] = []


def register_manifold(name: str, factory: Factory) -> None:
    """Make `[manifold] kind = name` call `factory(**options)`, which returns a Manifold."""
    _register("manifold", name, factory)


def register_marginal(name: str, factory: Factory) -> None:
    """Make a marginal's `kind = name` call `factory(manifold, **options)`, for a Marginal."""
    _register("marginal", name, factory)


def register_network(name: str, factory: Factory) -> None:
    """Make `[network] kind = name` call `factory(manifold, outputs, key, **options)`."""
    _register("network", name, factory)


def _register(category: Category, name: str, factory: Factory) -> None:
    if not re.fullmatch(r"[A-Za-z][\w.-]*", name):
        raise InputError(
            f"cannot register the {category} {name!r}: start its name with a letter, and go on "
            "with letters, digits, '_', '.' or '-'"
        )
    if name in BUILT_IN[category]:
        raise InputError(f"the {category} {name!r} is built in: register yours under another name")
    if not callable(factory):
        raise InputError(f"cannot register the {category} {name!r}: pass a class or a function")
    # Registering again replaces, so that a notebook cell can be run twice.
    _factories[category][name] = factory


def names(category: Category) -> list[str]:
    """The registered names, those of installed plugins included."""
    _load_entry_points()
    return sorted(_factories[category])


def lookup(category: Category, name: str) -> Factory:
    """The factory registered under `name`."""
    if name not in names(category):
        raise InputError(
            f"no {category} is registered as {name!r}: call rdsb.register_{category} first, or "
            "pass the file that does with --plugin"
        )
    return _factories[category][name]


def load_plugin(reference: str) -> None:
    """Import a `.py` file or a module, once, for the names that it registers."""
    is_file = reference.endswith(".py")
    if is_file:
        reference = str(Path(reference).resolve())
    if reference in _plugins:
        return
    with _blaming(reference):
        if is_file:
            _import_file(Path(reference))
        else:
            importlib.import_module(reference)
    _plugins.append(reference)


def loaded_plugins() -> tuple[str, ...]:
    """What `load_plugin` has loaded, in order: a worker process loads the same."""
    return tuple(_plugins)


def _import_file(path: Path) -> None:
    # The checksum keeps a plugin called torus.py or random.py from hiding another module.
    name = f"rdsb_plugin_{zlib.crc32(bytes(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise InputError("there is no such file; check the path")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


@functools.cache
def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        with _blaming(entry.value):
            loaded = entry.load()
            if callable(loaded):
                loaded()


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"plugin {plugin}: {error}") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == plugin]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(
            f"plugin {plugin}{where}: {type(error).__name__}: {error}. A plugin is a .py file or "
            "an installed module that imports without error"
        ) from error
