"""What students hand in: whose files are whose, and which of their code to load."""
