"""Choose among kernels and their settings by cross-validation."""
