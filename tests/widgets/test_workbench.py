import pytest
import torch
from reference import assert_within

from gmicl.widgets import Playground, workbench


def test_it_is_the_live_figure_and_its_lines_follow_it(capsys):
    bench = workbench(M=7)
    assert isinstance(bench, Playground)
    bench.M = 40
    exec(bench.code, {})
    error, _, stderr, *table = capsys.readouterr().out.split()
    assert_within(float(error), 0.176, max(float(stderr), 0.0005))
    assert {"LDA", "floor"} <= set(table)


def test_its_lines_have_a_matrix_row_by_row_and_a_diagonal_one_as_variances():
    assert "\n    [2.0, 0.5],\n    [0.5, 1.0],\n" in workbench(covariance="2 .5; .5 1").code
    assert "= [2.0, 1.0]\n" in workbench(covariance="2 0; 0 1").code


def test_its_values_make_it_again():
    bench = workbench(covariance="2\t0,5\n0,5\t1", c=2, M=1, N=3)
    values = workbench(**bench.values).values
    assert values.pop("covariance").tolist() == [[2, 0.5], [0.5, 1]]
    assert values == {"d": 2, "c": 2, "N": 3, "M": 1}


@pytest.mark.parametrize(
    ("name", "variances"),
    [
        ("2 on the diagonal, 1 beside it", [2 - 2**0.5, 2, 2 + 2**0.5]),
        ("variances from 1 to 5", [1, 3, 5]),
        ("the same, rotated", [1, 3, 5]),
        ("the identity", [1, 1, 1]),
        (None, [1, 3, 5]),
    ],
)
def test_a_named_covariance_has_the_dimension_that_is_asked_for(name, variances):
    assigned = workbench(covariance=[7, 8, 9])
    assigned.covariance = name
    resized = workbench(d=4, covariance=name)
    resized.d = 1
    resized.d = 3
    for bench in (assigned, resized, workbench(d=3, covariance=name)):
        assert torch.linalg.eigvalsh(bench.prior.covariance).tolist() == pytest.approx(variances)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"d": 10**6}, "d must be from 1 to 64"),
        ({"M": 0}, "M must"),
        ({"c": 1}, "c must"),
        ({"covariance": "identity"}, "one of .*'the identity'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        workbench(**settings)


def test_it_saves_its_curve_at_other_values(tmp_path):
    bench = workbench(d=1, c=2)
    bench.save(tmp_path / "a.svg", M=77)
    assert "M = 77" in (tmp_path / "a.svg").read_text("utf-8")
    assert bench.M == 40
