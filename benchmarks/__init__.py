"""Speed, as ratios to baselines measured in the same run. docs/benchmarks.md has the method."""
