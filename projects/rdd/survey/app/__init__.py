"""`rdd app`: a server on this computer whose pages call the same functions as the commands."""
