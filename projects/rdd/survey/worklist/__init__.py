"""What to hand to a crew."""
