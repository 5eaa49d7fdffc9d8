"""Takes the place of mmcv where that is not installed."""
