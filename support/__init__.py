"""Real servers, scenes and scratch nodes, for the tests and the benchmarks alike."""
