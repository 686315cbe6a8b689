"""The end of a bridge at which paths start."""

from typing import Literal

from rdsb.errors import InputError

Origin = Literal["prior", "data"]


def choose_origin(origin: Origin | None, has_start: bool) -> Origin:
    """Nothing in a user's points tells which end they belong to, and a guess runs them backward."""
    if origin is None and has_start:
        raise InputError(
            "--start needs --from, the end that its points belong to: `--from data` carries them "
            "forward to the prior, and `--from prior` carries them back to the data. In Python, "
            'give origin="data" or origin="prior" with start.'
        )
    return origin or "prior"
