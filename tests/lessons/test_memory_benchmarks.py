"""Lesson 6's benchmarks, run at a small size on whichever back end there is."""

import nbformat
import pytest

import grader
from grader.lessons.common import notebook_code
from grader.lessons.common.benchmark import BenchError
from grader.lessons.memory import benchmarks
from grader.paths import solutions


@pytest.fixture(autouse=True)
def backend():
    grader.setup()


@pytest.mark.parametrize("benchmark", benchmarks.BENCHMARKS, ids=lambda each: each.name)
def test_a_benchmark_uses_the_labels_of_the_lesson(benchmark):
    labels = {row.label for row in benchmark.measure(40, 1)}
    assert labels >= {benchmark.baseline, *(target.label for target in benchmark.targets)}
    cells = nbformat.read(solutions() / "06_memory.ipynb", as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    assert [label for label in labels if f'"{label}"' not in code] == []


def test_a_kernel_that_skips_a_row_gets_no_figure(monkeypatch):
    def without_last_row(*arguments):
        source, launch = notebook_code.definitions(*arguments)
        return source.replace("left + y < cols", "left + y < cols - 1"), launch

    monkeypatch.setattr(benchmarks, "definitions", without_last_row)
    with pytest.raises(
        BenchError, match="Before timing, fast_transpose gave a wrong result in 40 elements"
    ):
        benchmarks.transpose_against_pytorch(40, 1)
