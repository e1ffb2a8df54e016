"""Stop a reading that the data contradicts, and warn of one that it only puts in doubt."""
