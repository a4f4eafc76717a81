from prediction_helpers import model_file  # noqa: F401
