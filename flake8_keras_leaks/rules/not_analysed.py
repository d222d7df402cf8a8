"""KLK001 not-analysed: The file is past a limit, or the analysis failed on it.

## What it does

Says that a file which uses Keras or TensorFlow was not checked, and why. The other files are
still checked.

## Why it is bad

Silence would read as a clean result, though nothing was looked at.

## What to do

If the message names a limit, the file is almost surely generated: exclude it, or ignore KLK001
for it. Any other cause is a fault in this linter, so please report it with the message.

## What stays quiet

A file that uses nothing from Keras or TensorFlow is never analysed. In a file that is only
imported, what is past a limit counts as unknown code. So does the whole file if it does not parse.
"""
