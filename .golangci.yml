version: "2"

run:
  build-tags:
    - clients
    - ui
    - deploy

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - makezero
    - misspell
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    errorlint:
      errorf: false
    staticcheck:
      dot-import-whitelist:
        - github.com/roostmq/roost/test/conformance/harness
    # Imports point down only: cmd > admin > amqp > dispatch > queue > cluster > raftlog > internal.
    # In lax mode the longer of a matching allow and deny wins.
    depguard:
      rules:
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
        raftlog:
          list-mode: lax
          files: ["${base-path}/raftlog/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
            - github.com/roostmq/roost/raftlog
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
        cluster:
          list-mode: lax
          files: ["${base-path}/cluster/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
            - github.com/roostmq/roost/raftlog
            - github.com/roostmq/roost/cluster
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
        queue:
          list-mode: lax
          files: ["${base-path}/queue/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
            - github.com/roostmq/roost/raftlog
            - github.com/roostmq/roost/cluster
            - github.com/roostmq/roost/queue
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
        dispatch:
          list-mode: lax
          files: ["${base-path}/dispatch/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
            - github.com/roostmq/roost/raftlog
            - github.com/roostmq/roost/cluster
            - github.com/roostmq/roost/queue
            - github.com/roostmq/roost/dispatch
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
        amqp:
          list-mode: lax
          files: ["${base-path}/amqp/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
            - github.com/roostmq/roost/raftlog
            - github.com/roostmq/roost/cluster
            - github.com/roostmq/roost/queue
            - github.com/roostmq/roost/dispatch
            - github.com/roostmq/roost/amqp
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
        admin:
          list-mode: lax
          files: ["${base-path}/admin/**", "!$test"]
          allow:
            - github.com/roostmq/roost/internal
            - github.com/roostmq/roost/raftlog
            - github.com/roostmq/roost/cluster
            - github.com/roostmq/roost/queue
            - github.com/roostmq/roost/dispatch
            - github.com/roostmq/roost/amqp
            - github.com/roostmq/roost/admin
          deny:
            - {pkg: github.com/roostmq/roost, desc: imports point down only}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
