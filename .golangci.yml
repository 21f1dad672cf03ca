version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - nilnesserr
    - nolintlint
    - unconvert
    - usetesting
    - wastedassign
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
