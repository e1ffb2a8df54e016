from rankkern.storage.tables import write_rankings as write_rankings
