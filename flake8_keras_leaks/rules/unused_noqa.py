"""KLK903 unused-noqa: A `# noqa` comment names a KLK code that silences nothing.

## What it does

Finds each KLK code or prefix in a `# noqa:` comment whose line has no such finding. It is off
unless you select `KLK903` or `KLK9`.

## Why it is bad

The comment outlives the leak that it was for, and hides the next one on that line.

## What to do

Remove the code, or move the comment to the line that has the finding.

## What stays quiet

A bare `# noqa`, other tools' codes, and the code of a rule that is off by default and not selected.
A comment that is needed on a TensorFlow that the project does not rule out. A file that was not
wholly analysed, and a script that was exported from a notebook with Python in its magics.

## Fix safety

The fix removes the code, and the comment with its last code. It is safe.
"""
