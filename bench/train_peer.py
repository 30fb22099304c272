"""Runs the next-visit peers of SHARED/peers/baselines.py, and prints a JSON line for each.

usage: train_peer.py SHARED LAST_PEER
"""
import json
import sys
from pathlib import Path

from shared_peers import load_baselines

shared, last_peer = Path(sys.argv[1]), sys.argv[2]


def report(**fields):
    print(json.dumps(fields), flush=True)
    if fields["peer"] == last_peer:
        sys.exit()


baselines = load_baselines(shared)
baselines.report = report
baselines.next_visit()
