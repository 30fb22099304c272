"""Runs the next-visit peers of SHARED/peers/baselines.py, and prints a JSON line for each.

usage: train_peer.py SHARED LAST_PEER
"""
import importlib.util
import json
import sys
from pathlib import Path

shared, last_peer = Path(sys.argv[1]), sys.argv[2]


def report(**fields):
    print(json.dumps(fields), flush=True)
    if fields["peer"] == last_peer:
        sys.exit()


# The script takes its cohorts' folder from the command line as it loads.
sys.argv[1:] = [str(shared / "cohorts")]
sys.dont_write_bytecode = True
spec = importlib.util.spec_from_file_location("baselines", shared / "peers" / "baselines.py")
baselines = importlib.util.module_from_spec(spec)
spec.loader.exec_module(baselines)
baselines.report = report
baselines.next_visit()
