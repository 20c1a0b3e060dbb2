"""Tests whether a mean curve has a peak, and estimates where the peak is."""
