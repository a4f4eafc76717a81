"""A generated town, which shows what a survey gives before the user has any footage."""
