"""Rankings to a file, at any size: in bounded memory, resumed, in shards or on a cluster."""
