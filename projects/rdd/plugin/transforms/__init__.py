"""Reading and augmenting images. Importing this package registers the transforms."""

from rdd.plugin.transforms import camera, colour, loading, mosaic, spoilt_view, warp
