"""Finds the lines that make Keras and TensorFlow programs run out of memory."""
