"""Write matrices and cleaned rankings, and read matrices back. docs/formats.md has the formats."""

FORMATS = ("npy", "parquet", "csv", "libsvm")
TABLE_FORMATS = ("csv", "parquet")
BINARY_FORMATS = ("npy", "parquet")
