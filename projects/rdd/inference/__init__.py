"""Running a network on images, whatever the runtime."""
