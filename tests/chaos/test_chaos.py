import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.long
def test_a_short_storm_breaks_no_promise():
    command = [sys.executable, Path(__file__).with_name("run.py"), "--calls=1500", "--kills=40"]
    done = subprocess.run([*command, "--calm=0"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    tally = json.loads(done.stdout.partition(" s: ")[2].splitlines()[0])
    assert tally["calls"] == 1500
    victims = "a process", "an actor", "an indexer", "a spawner"
    assert all(tally[f"kills of {victim}"] for victim in victims)
    assert tally["cancellations"] and tally["plans interrupted in mid-commit"] and tally["limits"]
    assert "full disks" in tally or "The full disk is left out" in done.stdout
