"""Lesson 14's benchmark, at a small size, and the numbers in its pictures."""

import pytest
from matplotlib import pyplot as plt

from grader.emulation.install import install
from grader.lessons.common.benchmark import BenchError
from grader.lessons.convolution import benchmarks, pictures


@pytest.fixture(autouse=True)
def backend():
    yield install()
    plt.close("all")


@pytest.mark.slow
def test_the_benchmark_measures_every_step():
    measured = benchmarks.convolution(side=24, calls=1)
    assert [(m.label, m.n) for m in measured] == [
        (label, 576)
        for label in (
            *("convolve", "constant_convolve", "tiled_convolve", "tiled, radius fixed"),
            *("fast_convolve", "device copy", "F.conv2d", "F.conv2d, 64 images"),
        )
    ]


def test_a_kernel_that_writes_nothing_is_not_timed(monkeypatch):
    monkeypatch.setattr(benchmarks, "_kernels", lambda *_: {"idle": lambda: None})
    with pytest.raises(BenchError, match="Before timing, idle gave a wrong result in 64 elements"):
        benchmarks.convolution(side=8)


def test_the_halo_is_counted():
    pictures.draw_halo(width=32, height=8, radius=3)
    assert plt.gca().get_title() == "532 floats are loaded for 256 pixels"


def test_every_product_is_in_the_picture_of_reuse():
    pictures.draw_reuse(outputs=(1, 8), radius=3)
    uses = [sum(int(text.get_text()) for text in axes.texts) for axes in plt.gcf().axes]
    assert uses == [49, 8 * 49]
