"""Scripts that fit the shipped parameters and measure accuracy and speed. Run as `python -m benchmarks.NAME`."""

import edged  # noqa: F401 - turns telemetry off before anything imports onnxruntime
