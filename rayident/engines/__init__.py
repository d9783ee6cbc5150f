"""Where islands run. An engine knows nothing of what its workers do."""
