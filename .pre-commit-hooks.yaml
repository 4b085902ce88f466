- id: hldsearch-lint
  name: hldsearch lint
  description: Find alerts without a runbook, dead links and overdue reviews.
  entry: hldsearch lint
  language: python
  # A change to one file can break a link in any other, and so can deleting it.
  pass_filenames: false
  always_run: true
