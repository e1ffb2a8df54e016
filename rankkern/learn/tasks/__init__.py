"""What can be predicted. A task owns its solver and its score."""
