# yaml-language-server: $schema=../schemas/settings.schema.json
# Every key is optional. docs/settings.md describes them.
defaultOs: linux
rules:
  job-os-label: enforce # enforce | warn | audit | off
exempt:
  namespaces: ["ci-*"]
