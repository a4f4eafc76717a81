"""What a run does beside its steps. All of it works under a stock Runner."""
