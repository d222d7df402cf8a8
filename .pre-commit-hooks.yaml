- id: keras-leaks
  name: keras-leaks
  description: Finds the lines that make Keras and TensorFlow programs run out of memory.
  entry: keras-leaks check --quiet --force-exclude
  language: python
  types_or: [python, jupyter]
  # One process parses each shared module once, and starts more by itself when that pays.
  require_serial: true
  # Or a hook that passes could not say that an unknown version hides findings.
  verbose: true
  minimum_pre_commit_version: "2.9.2"

- id: keras-leaks-fix
  name: keras-leaks --fix
  description: Applies the safe fixes (with --unsafe-fixes, all of them) and reports what is left.
  entry: keras-leaks check --quiet --force-exclude --fix
  language: python
  types_or: [python, jupyter]
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "2.9.2"
