"""Face recognition for camera nodes and door kiosks."""

import os

# These libraries read their settings once, on import, so this has to come first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Cameras and batches are spread over threads; a spinning BLAS pool underneath only burns CPU.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
