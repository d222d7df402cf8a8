"""Works out what a file runs on: which Keras, its back end, and the version of TensorFlow."""
