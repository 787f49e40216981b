"""The autograder, with this environment's Python in place of the one that setup.sh installs."""

import importlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from grader.classroom.export.autograder import gradescope_report
from grader.classroom.export.gradescope import autograder_zip, settings_to_make
from grader.classroom.handout import Handout, LessonSource, handouts
from grader.forwarding import todays_name

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the autograder's scripts need bash")
MIXED = """
from grader import authoring as a
code = [a.PythonExercise(name=n, title=n, hints=(), points=0.1, trials=lambda _: ()) for n in "fgh"]
why = a.WrittenQuestion(name="why", title="Why", question="Why?", points=1.5)
LESSON = a.Lesson(name="01_mixed", title="Mixed", exercises=(*code, why))
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory, course):
    path = tmp_path_factory.mktemp("zip") / "autograder.zip"
    path.write_bytes(autograder_zip(course[:1], seed=3, seconds=30))
    return path


@pytest.fixture
def root(tmp_path, archive):
    zipfile.ZipFile(archive).extractall(tmp_path / "source")
    (tmp_path / "source/run_autograder").rename(tmp_path / "run_autograder")
    python = tmp_path / "python/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    (tmp_path / "submission").mkdir()
    return tmp_path


def autograde(root):
    subprocess.run(["bash", "run_autograder"], cwd=root, check=True, capture_output=True)
    return json.loads((root / "results/results.json").read_bytes())


def test_the_scripts_are_executable_and_parse(archive):
    with zipfile.ZipFile(archive) as content:
        for name in ("setup.sh", "run_autograder"):
            assert content.getinfo(name).external_attr >> 16 & 0o777 == 0o755
            subprocess.run(["bash", "-n"], input=content.read(name), check=True)


def test_triton_is_installed_only_for_a_lesson_that_needs_it(archive):
    lesson = [each for each in handouts(None) if each.name == "16_triton"]
    with_triton = io.BytesIO(autograder_zip(lesson, seed=3, seconds=30))
    for file, extras in ((with_triton, "[triton]"), (archive, "")):
        with zipfile.ZipFile(file) as content:
            (wheel,) = (name for name in content.namelist() if name.endswith(".whl"))
            assert content.read("requirements.txt").decode() == f"./{wheel}{extras}\n"


def test_the_scripts_name_modules_that_exist(archive):
    with zipfile.ZipFile(archive) as content:
        scripts = (content.read("setup.sh") + content.read("run_autograder")).decode()
    modules = set(re.findall(r"\bgrader(?:\.\w+)+", scripts))
    assert modules and all(importlib.import_module(name).__name__ == name for name in modules)
    assert [todays_name(name) for name in modules] == list(modules)


def test_the_wheel_has_no_solutions_and_can_pack_itself_again(root):
    (wheel,) = (root / "source").glob("gpu_bootcamp-*.whl")
    with zipfile.ZipFile(wheel) as content:
        names = content.namelist()
        content.extractall(root / "site")
    assert "grader/moved.toml" in names
    assert "grader/course/notebooks/02_sigmoid_kernel.ipynb" in names
    assert not [name for name in names if "solutions/" in name or name.endswith(".pyc")]
    command = [sys.executable, "-m", "grader", "export", "gradescope", "--lessons", "2"]
    subprocess.run(command, cwd=root / "site", check=True, capture_output=True)
    with zipfile.ZipFile(root / "site/autograder.zip") as again:
        assert json.loads(again.read("grader.json"))["lessons"] == ["02_sigmoid_kernel"]
        repacked = zipfile.ZipFile(again.open(wheel.name))
        assert sorted(repacked.namelist()) == sorted(names)
        (metadata,) = (name for name in names if name.endswith("/METADATA"))
        assert repacked.read(metadata) == (root / "site" / metadata).read_bytes()


def test_a_submission_is_scored(root, answered, save):
    cells = answered(double="def double(x): return 2 * x", triple="def triple(x): return x")
    save(root / "submission/my work/Untitled.ipynb", cells)
    report = autograde(root)
    assert report["score"] == 2
    marks = [(test["score"], test["max_score"], test["status"]) for test in report["tests"]]
    assert marks == [(2, 2, "passed"), (0, 3, "failed"), (0, 4, "failed")]


@pytest.mark.slow
def test_an_unusable_submission_is_told_why(root):
    (root / "submission/work.ipynb").write_text("{")
    report = autograde(root)
    assert report["score"] == 0
    assert "work.ipynb" in report["output"] and "Upload the lesson" in report["output"]


def test_findings_reach_the_student_as_text(grading):
    results = grading()
    report = gradescope_report(replace(results, students=results.students[2:]))
    assert "b.pdf: It is not a notebook." in report["output"]
    assert "Line 3 writes y[9]." in report["tests"][0]["output"]
    assert {test["output_format"] for test in report["tests"]} == {"text"}


@pytest.mark.parametrize(("lesson", "advice"), [(1, []), (2, ["1.5 GB"]), (4, []), (12, ["3 GB"])])
def test_it_says_when_the_default_memory_is_too_little(lesson, advice):
    said = " ".join(settings_to_make([handouts()[lesson - 1]]))
    assert re.findall(r"[\d.]+ GB", said) == advice


def test_written_questions_are_left_to_the_instructor():
    source = LessonSource("01_mixed", MIXED)
    points, by_hand = settings_to_make([Handout(source, ())])
    assert points.endswith("points to 0.3.")
    assert by_hand.endswith("why (1.5 points).")
