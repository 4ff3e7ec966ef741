"""What both back ends build on: bit arithmetic, run geometry, threads and the compile cache."""
