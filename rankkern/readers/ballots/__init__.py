"""Files with a count and a ballot on each line: PrefLib, BLT and ABIF."""
