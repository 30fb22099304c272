"""Loads SHARED/peers/baselines.py as a module."""
import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def load_baselines(shared: Path) -> ModuleType:
    # The script takes its cohorts' folder from the command line as it loads.
    sys.argv[1:] = [str(shared / "cohorts")]
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location("baselines", shared / "peers" / "baselines.py")
    baselines = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(baselines)
    return baselines
