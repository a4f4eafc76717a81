"""Running a model in 8-bit integers: calibrating it, storing that in its file, and quantizing its network."""

import rdd.inference.runtimes  # noqa: F401  (it turns OpenVINO's telemetry off, which must precede its import)
