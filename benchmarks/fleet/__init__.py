"""The fleet, on real Mosquitto with its stock queue limits. `python -m benchmarks.fleet`."""
