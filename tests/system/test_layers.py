"""Includes point down the layers only, and analyses leave MPI to the engine."""

import re

from harness import ROOT

LAYERS = [
    {"core"},
    {"compute", "design"},
    {"stats", "decode", "ridge", "rsa", "semantics", "agents", "film"},
    {"fit"},
    {"config", "io"},
    {"engine"},
    {"analysis", "slurm"},
    {"cli"},
]
LEVEL = {module: level for level, modules in enumerate(LAYERS) for module in modules}


def sources(module):
    folders = ROOT / "src" / module, ROOT / "include/gyrus" / module
    files = [f for folder in folders for f in folder.rglob("*.[ch]*")]
    assert files, f"{module} has no sources"
    return {str(file.relative_to(ROOT)): file.read_text() for file in files}


def test_every_module_has_a_layer():
    folders = [*(ROOT / "src").iterdir(), *(ROOT / "include/gyrus").iterdir()]
    assert {folder.name for folder in folders} == LEVEL.keys()


def test_includes_point_down():
    wrong = [
        f"{file} includes {used}"
        for module, level in LEVEL.items()
        for file, text in sources(module).items()
        for used in re.findall(r'#\s*include\s*["<](?:gyrus|\.\.)/(\w+)/', text)
        if used != module and LEVEL[used] >= level
    ]
    assert not wrong


def test_analyses_make_no_mpi_call():
    assert not [
        file for file, text in sources("analysis").items() if re.search(r"\bMPI_|mpi\.h", text)
    ]
