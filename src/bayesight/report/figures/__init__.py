"""The plots and pictures that reports share."""
