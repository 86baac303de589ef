from chaos.run import storm


def test_a_short_storm_breaks_no_promise(project):
    tally, _ = storm(project, calls=2000, kills=40, seed=1)
    assert tally["calls"] == 2000
    assert all(tally[f"kills of {victim}"] for victim in ("a process", "an actor", "an indexer"))
