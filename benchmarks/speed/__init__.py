"""agewatch beside its peers, on the same posts in one run: `python -m benchmarks.speed --data DIR`."""
