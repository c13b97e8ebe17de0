"""From conclusions and their samples to the records of results.json, and to what replays a counterexample."""
