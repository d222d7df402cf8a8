"""The code that runs inside the user's program: standard library only, Python 3.8 and later."""
