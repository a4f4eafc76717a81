"""The road that was driven, in scored stretches."""
