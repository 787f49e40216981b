"""A sample of the other folders' tests, through clang. docs/simulator.md says how to run all."""

import pytest

from tests.judge import test_answers as answers
from tests.simulator import test_faults as faults
from tests.simulator import test_launch as launches
from tests.simulator.differential import test_differential as differential

# The instructions are inline assembly, which every compiler passes on as it is.
PROBES = [case for case in differential.CASES if case.values[0].group != "instructions"]
FAULTS = (
    *("shared matrix", "a named local array", "misaligned", "lock with no fence"),
    *("unset variable", "shuffle from an exited lane", "two barriers", "assertion"),
)
ANSWERS = {
    "fast_sigmoid: a stride loop",  # is within its budget only if a float4 is one access
    "fast_sigmoid: four narrow loads",
    "sigmoid: float4 over the end",
}


@pytest.mark.parametrize(("probe", "debug"), PROBES)
@pytest.mark.slow
def test_results(probe, debug):
    differential.test_same_results_as_a_gpu(probe, debug)


@pytest.mark.parametrize("name", differential.record.COST_KERNELS)
def test_counts(name):
    differential.test_same_counts_as_nsight_compute(name)


@pytest.mark.parametrize("name", FAULTS)
def test_faults(name):
    faults.test_fault_is_found_first(name)


@pytest.mark.parametrize(
    "test",
    [
        faults.test_a_read_that_the_optimiser_drops_shows_unoptimised,
        launches.test_printf,
        launches.test_counts_by_line,
        launches.test_options_that_change_the_code_are_applied,
        launches.test_a_host_function_is_an_error_only_where_a_kernel_calls_it,
    ],
)
def test_launches(test):
    test()


def test_the_call_is_named():
    body = "y[t] = twice(x, 0);\ny[t] += twice(x, t + 1);"
    faults.test_a_fault_in_a_function_names_the_call(body, "the call on line 5.", debug=False)


@pytest.mark.parametrize("label", sorted(ANSWERS))
def test_verdicts(label):
    tests = {
        "RIGHT": answers.test_right_answer_passes,
        "WRONG": answers.test_wrong_answer_fails_with_its_cause_first,
    }
    [(test, case)] = [
        (test, case)
        for table, test in tests.items()
        for case in answers.answers(table)
        if case.id == label
    ]
    test(*case.values)
