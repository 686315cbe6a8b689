"""Delimited text and GeoJSON, as people and programs save them."""

import json

import numpy as np
import pytest

from rdsb.errors import InputError
from rdsb.marginals.files import delimited, sources

PLACES = [[48.5, 9.25], [-33.75, -70.5], [10.125, 120.0]]
PLAIN = "name,lat,lon\na,48.5,9.25\nb,-33.75,-70.5\nc,10.125,120\n"
BODY = PLAIN.split("\n", 1)[1]
SAME_TABLE = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": PLAIN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'lat,lon\n"48,5","9,25"\n"-33,75","-70,5"\n"10,125",120\n',
    "bars": PLAIN.replace(",", " | "),
    "spaces": PLAIN.replace(",", "   "),
    "aligned with tabs": "lat\t\tlon\n48.5\t9.25\n-33.75\t\t\t-70.5\n10.125\t120\n",
    "capitals": PLAIN.upper(),
    "Windows": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "old Mac": PLAIN.replace("\n", "\r"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": ("Städte,Breite,Länge\n" + BODY).encode("cp1252"),
    "titles": "sep=,\nPlaces by lat, lon\nExported,2020,12\n\n" + PLAIN,
    "comments": "# no lat or lon missing\n" + PLAIN.replace("b,", "# x,1,2\nb,"),
    "commented header": "# name lat lon\n" + BODY,
    "empty rows": PLAIN.replace("\n", "\n,,\n \n"),
    "units in names": "name,Latitude (°N),lon_deg\n" + BODY,
    "units between spaces": "name lat [deg] lon [deg]\n" + BODY.replace(",", " "),
    "units row": "name,lat,lon\n-,degrees_north,degrees_east\n" + BODY,
    "header over two lines": 'name,"Latitude\n(deg)","Longitude\n(deg)"\n' + BODY,
    "prefixed names": "name,pickup_latitude,pickup_longitude\n" + BODY,
    "camel case": "name,startLatitudeDegrees,startLongitudeDegrees\n" + BODY,
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "short rows": "name,lat,lon,note\n" + BODY,
    "joined files": PLAIN.replace("c,", "name,lat,lon\nc,"),
    "totals and notes": PLAIN + "Total,24.875,58.75\n\nSource: a survey,,\n",
    "labels like comments": PLAIN.replace("a,4", "#1,4").replace("b,", "@b,"),
    "R's row names": '"lat" "lon"\n"1" 48.5 9.25\n"2" -33.75 -70.5\n"3" 10.125 120\n',
    "text over two lines": PLAIN.replace("b,", '"b,\n""c""",'),
    "hemispheres": "lat,lon\n48.5N,9.25E\n33.75 S,70.5W\nN 10.125,120°e\n",
    "minutes": "lat;lon\n48°30′N;9°15'\n33 45 S;−70°30'00\"\n10°7'30\"N;120°\n",
    "0 to 360": PLAIN.replace("-70.5", "289.5"),
    "radians": "lat (rad),lon (rad)\n" + "\n".join(f"{a},{b}" for a, b in np.radians(PLACES)),
}


def degrees(dataset):
    x, y, z = dataset.points.T
    return np.degrees([np.arcsin(z), np.arctan2(y, x)]).T


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_one_table_saved_in_many_ways(load, content):
    np.testing.assert_allclose(degrees(load(content)), PLACES)


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize("above", ["", "# from a survey\n", "A survey\n\n", "n,p,q\n", "0,1,2\n"])
def test_positions_keep_the_first_row(load, separator, above):
    content = (above + BODY.replace("120", "120.0")).replace(",", separator)
    for text in [content] + [content.replace(".", ",")] * ("," not in separator):
        dataset = load(text, columns={"latitude": 1, "longitude": 2})
        np.testing.assert_allclose(degrees(dataset), PLACES)


def test_numbers_in_text_do_not_shift_positions(load):
    content = "".join(f"Route 66123\t{a}\t{b}\n" for a, b in PLACES)
    np.testing.assert_allclose(
        degrees(load(content, columns=dict(latitude=1, longitude=2))), PLACES
    )


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("", {}, "empty"),
        ("lat,lon\n", {}, "no rows"),
        ("some\nwords\n", {}, "no rows of numbers"),
        ("1,2\n3,4\n", {}, "which column is the latitude"),
        ("x,y\n1,2\n", {"columns": ["x", "y"]}, "which column is the latitude"),
        ("a_lat,a_lon,b_lat,b_lon\n1,2,3,4\n", {}, "cannot tell which columns"),
        ("lat,lat,lon\n1,2,3\n", {"columns": ["lat", "lon"]}, r"positions \[0, 1\]"),
        (PLAIN, {"columns": {"latitude": "latt", "longitude": "lon"}}, "Did you mean 'lat'"),
        (PLAIN, {"columns": {"latitude": 2, "longitude": 3}}, "count from 0"),
        (PLAIN, {"columns": {"latitude": 1, "longitude": "lat"}}, "twice"),
        (PLAIN, {"columns": {"lat": 1, "lon": 2}}, "needs { latitude"),
        (PLAIN, {"columns": {"latitude": "lon", "longitude": "lat"}}, "line 4.*swapped"),
        (PLAIN, {"units": "radians"}, "no latitude in radians"),
        (PLAIN.replace("lat", "lat (deg)"), {"units": "radians"}, "header says degrees"),
        (PLAIN.replace("lon", "lon (°W)"), {}, "counts west"),
        ("Latitude N,Longitude W\n10,20\n", {"columns": dict(latitude=0, longitude=1)}, "west"),
        ("10x,20y\n1.5,2\n", {"columns": {"latitude": 0, "longitude": 1}}, "line 1"),
        (PLAIN.replace("48.5", "4x"), {}, "line 2, column 'lat': '4x'"),
        (PLAIN.replace("48.5,9.25", "NA,NA"), {}, "line 2, column 'lat'"),
        ("NA,NA\n1.5,2\n3.5,4\n", {"columns": {"latitude": 0, "longitude": 1}}, "line 1"),
        (PLAIN.replace("-33.75", "-33.75S"), {}, "line 3"),
        (PLAIN.replace("48.5", "48.5E"), {}, "line 2"),
        (PLAIN.replace("9.25", "9:15:00"), {}, "line 2"),
        (PLAIN.replace("48.5", "48,5"), {}, "line 2: the number of cells is 4"),
        (PLAIN.replace("b,", '"b,').replace("c,", 'c",'), {}, "line 3: a quotation mark"),
        ("lat,lon\n#N/A,3\n10,20\n", {}, "line 2"),
        ("lat,lon\n" + "0.5,3.1\n" * 20, {}, "degrees or in radians"),
        ("lat,lon\n" + "10,20\n120,20\n" * 20, {"drop_bad_rows": True}, "swapped"),
        ("#! FIELDS lat lon\n10 20\n#! FIELDS lon lat\n20 10\n", {}, "line 3: the fields change"),
    ],
)
def test_doubtful_files_are_refused_with_place_and_cause(load, content, keys, message):
    with pytest.raises(InputError, match=message):
        load(content, **keys)


def test_bad_rows_are_dropped_on_request(load):
    summary = load(PLAIN + "d,x,1\ne,95,1\nf,1,2,3\ng,1,2\n", drop_bad_rows=True).summary()
    assert (summary["rows"], summary["count"], summary["dropped"]) == (7, 4, {"bad rows": 3})


@pytest.mark.parametrize(
    ("content", "keys", "expected"),
    [
        ('x,y\n"1,234",0.5\n"12,345,678",1\n', {}, [1234, 12345678]),
        ("x;y\n1.234;0,5\n1.234,5;1\n", {}, [1234, 1234.5]),
        ("x;y\n1,234;0,5\n2;1\n", {}, [1.234, 2]),
        ("x;y\n1 234,5;1\n2;1\n", {}, [1234.5, 2]),
        ("x;y\n1,234;1\n2;1\n", {"decimal": ","}, [1.234, 2]),
        ("x;y\n1,234;1\n2;1\n", {"decimal": "."}, [1234, 2]),
    ],
)
def test_grouped_thousands(load, content, keys, expected):
    assert load(content, "euclidean 2", **keys).points[:, 0].tolist() == expected


def test_an_ambiguous_number_is_never_dropped_or_guessed(load):
    with pytest.raises(InputError, match=r"line 2.*two ways.*decimal"):
        load("x;y\n1,234;1\n2;1\n", "euclidean 2", drop_bad_rows=True)


def collection(*geometries):
    features = [
        {"type": "Feature", "geometry": geometry, "properties": {"mag": number, "latitude": 0}}
        for number, geometry in enumerate(geometries, start=1)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def test_geojson_has_longitude_first(load):
    point = {"type": "Point", "coordinates": [9.25, 48.5, 700]}
    several = {"type": "MultiPoint", "coordinates": [[-70.5, -33.75], [120, 10.125]]}
    dataset = load("\ufeff" + collection(point, several), weight="mag")
    np.testing.assert_allclose(degrees(dataset), PLACES)
    np.testing.assert_allclose(dataset.weights, np.array([1, 2, 2]) * 3 / 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (collection(None), "feature 1: it has no geometry"),
        (collection({"type": "Polygon", "coordinates": []}), "feature 1.*'Polygon'"),
        (collection({"type": "Point", "coordinates": [1]}), "feature 1"),
        ('{"type": "FeatureCollection",\n "features": [,]}', "line 2.*not valid JSON"),
        ('{"rows": []}', "no features"),
        ('{"a":' + "[" * 100_000, "not GeoJSON"),
    ],
    ids=range(6),
)
def test_bad_geojson(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_what_is_no_file(load, tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a regular file"):
        load(tmp_path)


def test_limits(load, tmp_path, monkeypatch):
    with open(tmp_path / "sparse", "wb") as stream:
        stream.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"limit of .* bytes"):
        load(tmp_path / "sparse")
    with pytest.raises(InputError, match="limit of 10,000 columns"):
        load("1," * 20_000)
    monkeypatch.setattr(delimited, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        load(PLAIN)


def test_a_long_file_keeps_its_rows_and_line_numbers(load):
    rows = [f"{row},{row % 7}" for row in range(40_000)]
    assert load("\n".join(["x,y", *rows]), "euclidean 2").points[:, 0].tolist() == [*range(40_000)]
    rows[39_000] = "oops,1"
    with pytest.raises(InputError, match="line 39002, column 'x'"):
        load("\n".join(["x,y", *rows]), "euclidean 2")


@pytest.mark.parametrize(
    "names", ["N/S,lon,E/W", "lat_hemisphere,lon,lon_dir", "GPSLatitudeRef,lon,x"]
)
def test_hemispheres_in_their_own_columns_are_not_read_as_north_and_east(load, names):
    with pytest.raises(InputError, match="column of its own"):
        load(f"lat,{names}\n14.5,S,144.5,W\n20,N,30,E\n")
