"""survey.gpkg and the pictures beside it."""
