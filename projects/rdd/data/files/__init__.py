"""The files under a dataset's root, and finding an image among them."""
