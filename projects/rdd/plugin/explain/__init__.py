"""Where a model looks: heat maps on a picture."""
