import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import TILTED, assert_mean

from gmicl import covariance


@given(st.integers(2, 8), st.floats(1, 1e6), st.integers(0, 99))
def test_rotation_keeps_the_condition_number_and_determinant(dim, condition, seed):
    matrix = covariance.rotated(covariance.conditioned(dim, condition), seed=seed)
    assert np.linalg.cond(matrix) == pytest.approx(condition, rel=1e-6)
    assert np.linalg.det(matrix) == pytest.approx(1, rel=1e-6)
    assert torch.equal(matrix, matrix.T)


def test_random_rotations_have_no_preferred_direction():
    assert_mean([covariance.rotated([1, 2, 9], seed=s).numpy() for s in range(500)], 4 * np.eye(3))


def test_ordinary_input_works():
    assert covariance.isotropic(np.int32(2), 3).tolist() == [[3, 0], [0, 3]]
    assert covariance.rotated(covariance.standard(1), 30).tolist() == [[1]]
    rounded = TILTED + np.triu(np.full((3, 3), 1e-8))
    assert np.allclose(covariance.matrix(rounded.astype(np.float32)), TILTED)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([[1, 0.5], [0.2, 1]], "symmetric"),
        ([[1, 1], [1, 1]], "positive definite"),
        ([1, -2], "positive definite"),
        ([1, 0], "positive definite"),
        ([1, float("nan")], "finite"),
        ([[1, 0, 0], [0, 1, 0]], "shape"),
        ([[1, 0], [0]], "rectangular"),
        (3.0, "shape"),
        ([], "empty"),
        ("2 1; 1 2", "covariance.parse reads text"),
        ([1j, 1], "real numbers"),
    ],
)
def test_bad_covariances_name_the_cause(value, cause):
    with pytest.raises((TypeError, ValueError), match=f"covariance.*{cause}"):
        covariance.matrix(value)
