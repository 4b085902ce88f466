# Put your own repositories here. docs/collections.md lists the keys.
collections:
  runbooks:
    url: https://git.example.com/acme/runbooks.git
    # For a private one, the name of a secret that holds a token:
    # credential_variable: RUNBOOKS_TOKEN
open: [runbooks]
