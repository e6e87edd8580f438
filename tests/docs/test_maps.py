import pandas as pd
from scipy.special import softmax

from bayesight import maps
from tests.guides import run_examples
from tests.maps.drawn import patchy, read, save_map, save_shares, scores


def test_the_maps_guide(tmp_path, run):
    save_map(tmp_path / "map.tif", patchy())
    for year in (2020, 2024):
        save_shares(tmp_path / f"{year}.tif", softmax(3 * scores(), axis=0))
    maps.merge(tmp_path / "map.tif", ["wood=oak,pine"], tmp_path / "a.tif")
    maps.sieve(tmp_path / "a.tif", tmp_path / "b.tif", min_area=500)
    maps.sample(tmp_path / "b.tif", tmp_path / "c.csv", 200)
    points = pd.read_csv(tmp_path / "c.csv")
    points.assign(reference=points.mapped).to_csv(tmp_path / "checked.csv")
    variables = run_examples("docs/maps.md", tmp_path, run)
    assert pd.read_csv(tmp_path / "points.csv").equals(points)
    assert (read(tmp_path / "final.tif")[0] == read(tmp_path / "clean.tif")[0]).all()
    assert variables["changed"] == 0
