"""Scripts that fit the shipped parameters and measure accuracy and speed."""

import edged  # noqa: F401 - turns telemetry off before anything imports onnxruntime
