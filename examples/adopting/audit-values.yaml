# Warnings everywhere, and nothing else.
config:
  mode: audit
