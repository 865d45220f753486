import json
import os
from pathlib import Path

import pytest
from support import run, save_masks

from labelscan import UsageError
from labelscan.cli import labelscan


@pytest.fixture
def command(capsys):
    def invoke(*arguments):
        with labelscan.make_context("labelscan", [*arguments, "--format", "json"]) as context:
            return labelscan.invoke(context), json.loads(capsys.readouterr().out)

    return invoke


def configure(text):
    Path("pyproject.toml").write_text("[tool.labelscan]\n" + text)


def test_options_come_from_the_table_and_flags_win(command):
    save_masks([0, 1, 255])
    configure("classes = 2\nignore = 255\n")
    assert command("masks")[0] == 0
    assert command("masks", "--ignore", "7")[0] == 1
    assert command("masks", "--classes", "5")[1]["spec"]["classes"] == 5
    assert command("masks", "--no-config")[1]["spec"]["classes"] is None


def test_typed_preset_or_spec_replaces_the_classes_of_the_table(command):
    save_masks([0, 1, 30])
    Path("data.yaml").write_text("names: [cat, dog]\n")
    for table in ("classes = 40", 'preset = "ade20k"'):
        configure(table)
        for flags, classes in ((("--preset", "cityscapes"), 19), (("--spec", "data.yaml"), 2)):
            status, report = command("masks", *flags)
            assert (status, report["spec"]["classes"]) == (1, classes)
    configure('classes = 40\npreset = "cityscapes"')
    assert command("masks")[1]["spec"]["classes"] == 40


def test_strict_and_allow(command):
    save_masks([0, 1])
    Path("masks/.DS_Store").touch()
    configure("strict = true\n")
    assert command("masks")[0] == 1
    configure('strict = true\nallow = ["stray-files"]\nclasses = 2\n')
    status, report = command("masks")
    assert (status, [one["code"] for one in report["allowed"]]) == (0, ["stray-files"])
    assert command("masks", "--allow", "")[0] == 1


def test_paths_are_relative_to_the_file(command):
    save_masks([0, 9], name="sub/masks/{}.png")
    configure('classes = 2\ncache = "census.npz"\nbaseline = "census.npz"\n')
    Path("sub/pyproject.toml").write_text('[project]\ndependencies = ["labelscan"]\n')
    os.chdir("sub")
    assert command("masks")[0] == 1
    assert command("masks", "--baseline", "")[0] == 1
    assert command("masks")[0] == 0
    assert command("merge", "../census.npz")[1]["spec"]["classes"] == 2


def test_as_people_type_it(command):
    save_masks([0, 1, 2])
    text = '\ufeff[Tool.LabelScan]\r\nClasses = "2"\r\nreduce_zero_label = true\r\ndevice = "CPU"\r\n'
    Path("pyproject.toml").write_bytes(text.encode())
    status, report = command("masks")
    assert (status, report["spec"]["classes"]) == (0, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clases = 2", "no option 'clases'"),
        ("classes = 2.5", "classes takes"),
        ("classes = true", "classes takes"),
        ("classes = [2]", "classes takes"),
        ('classes = "two"', "not a valid integer"),
        ('strict = "no"', "true or false"),
        ('device = "tpu"', "device"),
        ("classes = ", "line 2"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(command, text, cause):
    save_masks([0, 1], 1)
    configure(text + "\n")
    with pytest.raises(UsageError, match=f"pyproject.toml: .*{cause}"):
        command("masks")


@pytest.mark.parametrize("content", [b"not toml", "[tool.labelscan]\nclasses = 1\n".encode("utf-16")])
def test_a_file_that_cannot_be_read_may_hold_our_options(content):
    save_masks([0, 1], 1)
    Path("pyproject.toml").write_bytes(content)
    assert "pyproject.toml" in run("masks").stderr
    assert [run("masks", *flags).returncode for flags in ([], ["--no-config"])] == [2, 0]
