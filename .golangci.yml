version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - godox
    - makezero
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    staticcheck:
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022] # the defaults, less refactoring hints
    errorlint:
      errorf: false # %v is how an error is kept out of the chain on purpose
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: mesosclient/mesostest/ # it answers in the master's own words, capitals and all
        text: ST1005

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
