"""Where the peers that need an environment of their own are installed."""

import os
import shutil
from pathlib import Path

HOW_TO_INSTALL = "sh benchmarks/install_peers.sh"
_INSTALLED = Path(__file__).resolve().parents[1] / ".peers"
_PROGRAMS = {
    "LEANFIT_RSCRIPT": "r/bin/Rscript",
    "LEANFIT_ADELIE_PYTHON": "adelie/bin/python",
    "LEANFIT_PEER_PYTHON": "python/bin/python",
}


def program(variable: str) -> str | None:
    """The program that the variable names, or else the one that install_peers.sh put in place."""
    return shutil.which(os.environ.get(variable) or _INSTALLED / _PROGRAMS[variable])


def absence(peer: str, variable: str) -> str:
    return f"Skipped {peer}, which is not installed. Run `{HOW_TO_INSTALL}`, or set {variable}."


def environment() -> dict[str, str]:
    """This process's, but leaving each OpenBLAS free to pick the kernels that suit the CPU."""
    pins = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    return {name: value for name, value in os.environ.items() if name not in pins}
