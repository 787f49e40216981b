"""Lesson 16's benchmark, at a small size on the simulator."""

import pytest

from grader.emulation.install import install
from grader.lessons.triton import benchmarks

pytest.importorskip("triton")


@pytest.mark.slow
def test_the_product_is_measured_with_and_without_tuning():
    install()
    labels = [each.label for each in benchmarks.matmul(24)]
    assert labels == ["triton_matmul", "autotuned, no large tiles", "autotuned_matmul", "cuBLAS"]
