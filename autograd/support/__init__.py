"""What the engine leans on. Each file has one job, and none does calculus."""
