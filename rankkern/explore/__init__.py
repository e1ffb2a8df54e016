"""Rankings without labels: their consensus, their map, their clusters, and group differences."""
