"""The stimulus families, one in each file. A family makes an image from its settings and a seed."""
