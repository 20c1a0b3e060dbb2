"""The sections that are about models: their boxes, their thresholds, and their agreement with participants."""
