"""What each release wrote, which every later one must read."""
