"""What turns gradients into weights: the groups, Muon, the schedule and the moving average."""
