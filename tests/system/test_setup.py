"""jobs/setup.sh, with stand-ins for the system's commands, so that nothing is installed."""

import os
import subprocess

import pytest

from harness import ROOT


@pytest.fixture
def setup(tmp_path):
    def run(*options, missing="", user=0, sudo=False):
        scripts = {
            "id": f"echo {user}",
            "dpkg-query": f'[[ " {missing} " == *" ${{!#}} "* ]] || echo installed',
            "sudo": 'shift; exec "$@"' if sudo else "exit 1",
            "apt-get": 'echo "apt-get $*"',
            "cmake": 'echo "cmake $*"',
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
            (tmp_path / name).chmod(0o755)
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        line = [ROOT / "jobs/setup.sh", *options]
        return subprocess.run(
            line, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60
        )

    return run


def test_with_nothing_missing_it_needs_no_root(setup):
    done = setup("--tests", user=1000)
    configure, build = done.stdout.splitlines()
    assert done.returncode == 0
    assert configure == "cmake -S . -B build -DGYRUS_TESTS=ON -DGYRUS_WERROR=ON"
    assert build.startswith("cmake --build build")


@pytest.mark.parametrize("who", [{"user": 0}, {"user": 1000, "sudo": True}], ids=["root", "sudo"])
def test_it_installs_only_what_is_missing(setup, who):
    done = setup(missing="ccache libhwy-dev libgtest-dev", **who)
    assert done.returncode == 0
    assert done.stdout.splitlines()[:2] == [
        "apt-get update",
        "apt-get install -y --no-install-recommends ccache libhwy-dev",
    ]


@pytest.mark.parametrize(
    ("missing", "command"),
    [
        ("ccache", "sudo apt-get update && sudo apt-get install --no-install-recommends ccache"),
        ("slurm-wlm slurmd", "jobs/setup.sh --tests --packages-only"),
    ],
)
def test_without_root_it_prints_the_one_command(setup, missing, command):
    done = setup("--tests", missing=missing, user=1000)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[-1].endswith(command)
