- id: leastwise
  name: leastwise check
  description: Fail if the repository's agent settings are risky
  entry: leastwise check
  language: system
  # It finds its own files. A filter on names would miss a commit that only deletes one.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0
