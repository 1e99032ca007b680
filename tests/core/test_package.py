import os
import subprocess
import sys
from importlib.resources import files

import sklin
from sklin import _kernels
from sklin._kernels.common import scan


def import_with_level(level):
    command = [sys.executable, "-c", "from sklin._kernels import LEVEL; print(LEVEL)"]
    environment = os.environ | {"SKLIN_CPU_LEVEL": level}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_kernels_come_from_the_chosen_level():
    assert _kernels.LEVEL in scan.__file__.split(os.sep)


def test_the_environment_lowers_the_level_and_never_raises_it():
    levels = _kernels.AVAILABLE_LEVELS
    assert import_with_level(levels[0]).stdout.strip() == levels[0]
    assert import_with_level("avx512").stdout.strip() == levels[-1]
    assert "use one of baseline, avx2, avx512" in import_with_level("fastest").stderr


def test_show_versions(capsys):
    sklin.show_versions()
    shown = capsys.readouterr().out
    assert f"CPU level: {_kernels.LEVEL}" in shown
    assert f"threads: {sklin._threads.budget()}" in shown


def test_is_marked_as_typed():
    assert files("sklin").joinpath("py.typed").is_file()
