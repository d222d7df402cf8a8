"""Finds the lines that make Keras and TensorFlow programs run out of memory."""


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext flake8_keras_leaks`."""
    from flake8_keras_leaks.magic import register

    register(shell)


def unload_ipython_extension(shell: object) -> None:
    from flake8_keras_leaks.magic import unregister

    unregister()
