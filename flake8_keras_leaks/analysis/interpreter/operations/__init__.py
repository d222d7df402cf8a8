"""What Python does with values: names, attributes, items, tests and iteration."""
