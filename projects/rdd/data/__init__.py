"""Finding, checking, splitting, converting and downloading datasets."""
