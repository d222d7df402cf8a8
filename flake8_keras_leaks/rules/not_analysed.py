"""The file is past a limit, or the analysis failed on it.

## The problem

The rule says that a file which uses Keras or TensorFlow was not checked, or only in part, and why.
The other files are still checked.

Silence would read as a clean result, though some code was not looked at.

## The cure

If the message names a limit, the code is almost surely generated: exclude the file, or ignore
KLK001 for it. If it says that calls were skipped, measure that line with `keras-leaks watch`. Any
other cause is a fault in this linter, so please report it with the message. No baseline accepts
such a fault.

## What stays quiet

A file that uses nothing from Keras or TensorFlow is never analysed, and is not reported even if it
does not parse. An imported file that does not parse counts as unknown code, and so does what is
past a limit in one but is never reached.
"""

from flake8_keras_leaks.findings import NOT_ANALYSED

CODE = NOT_ANALYSED
