"""Natural Earth's coastlines (public domain), fetched like any data file."""

from __future__ import annotations

import json
from functools import cache

import numpy as np

from rdsb.errors import InputError
from rdsb.figures.charts.base import joined
from rdsb.figures.charts.maps import unit_vectors
from rdsb.marginals.files.fetch import fetch

URL = (
    "https://raw.githubusercontent.com/martynafford/natural-earth-geojson/"
    "0b9a6ceb0a7032713abd9460ac1e995a9c60cd1e/110m/physical/ne_110m_coastline.json"
)
SHA256 = "72e93d181b0cd6f5937afcfcd2c4aa0b65e2c428b82c2a10725867ac77f81641"
CREDIT = "Coastlines: Natural Earth."
MISSING = (
    "No coastlines: ne_110m_coastline.json could not be fetched. Put it in RDSB_DATA_DIR, or go "
    "online, and run `rdsb plot`."
)


@cache
def coastlines() -> np.ndarray | None:
    """Unit vectors along all coasts, broken by NaN; None if the file is not to be had."""
    try:
        path = fetch(URL, SHA256)
    except InputError:
        return None
    features = json.loads(path.read_bytes())["features"]
    lines = [np.radians(feature["geometry"]["coordinates"]) for feature in features]
    return unit_vectors(*joined(lines).T)
