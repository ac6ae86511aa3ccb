import json
import re
from pathlib import Path

import pytest
from reference import assert_agree

import gmicl
from gmicl.experiments import Results, recorded
from gmicl.experiments.beyond import wishart
from gmicl.experiments.catalogue import EXPERIMENTS, experiment_key
from gmicl.experiments.results import from_text
from gmicl.experiments.standard import MODELS, prior_for
from gmicl.models.shipped import DATA

CHECKPOINTS = sorted(path.stem for path in DATA.glob("*.safetensors"))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_record_was_made_with_todays_settings(name):
    manifest = json.loads((DATA / f"{name}.json").read_text("utf-8"))
    assert manifest["key"] == experiment_key(name, quick=False)
    assert recorded(name).rows


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_scores_as_its_recorded_row(name):
    kind, c, N, prior = name.split("-")
    c, N = int(c[1:]), int(N[1:])
    source = wishart(prior, c) if prior in ("wishart", "plane") else prior_for(c, prior)
    if prior in ("wishart", "plane"):
        where = {"layers": 6} if kind == "linear" else {}
        table = recorded("depth" if prior == "wishart" else "plane")
        row = table.estimate("error", method=kind, c=c, seed=0, M=100, **where)
    elif prior == "rotated" or kind == "full":
        row = recorded("figure3").estimate("error", method=MODELS[kind], prior=prior, M=100)
    else:
        table = recorded("figure1" if prior == "standard" else "figure2")
        row = table.estimate("error", model=kind, c=c, N=N, trained_on=prior, seed=0, M=100)
    model = gmicl.pretrained(c, N, prior, model=kind)
    assert_agree(gmicl.evaluate(model, source, 100, 300, 32, seed=77).error, row)


def test_a_sweep_imports_nothing_of_the_recorded_experiments():
    folder, reached = Path(gmicl.experiments.__file__).parent, ["sweeping"]
    for name in reached:
        imports = r"(?m)^from gmicl\.experiments(?:\.| import )(\w+)"
        found = re.findall(imports, (folder / f"{name}.py").read_text("utf-8"))
        reached += set(found) - set(reached)
    assert set(reached[1:]) == {"_pickling", "_tidy", "dispatch", "results", "store", "workers"}


def test_the_checkpoints_stay_small_and_a_missing_one_lists_the_rest():
    assert 0 < sum(path.stat().st_size for path in DATA.glob("*.safetensors")) <= 6e6
    with pytest.raises(ValueError, match=r"classes=7.*\(3, 100, 'standard'\)"):
        gmicl.pretrained(classes=7)


def test_a_table_survives_csv_and_averages_its_seeds():
    rows = [
        {"M": 10, "seed": seed, "metric": "error", "value": value, "stderr": 0.01}
        for seed, value in enumerate([1.0, 2.0, 3.0])
    ]
    results = from_text(Results(rows).to_text())
    assert results.rows == rows
    found = results.estimate("error", M=10)
    assert (found.value, found.stderr) == (2, pytest.approx(3**-0.5))
    with pytest.raises(ValueError, match=r"nothing was recorded with M=5; there is \[10\]"):
        results.estimate("error", M=5)
