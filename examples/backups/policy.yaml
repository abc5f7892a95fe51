# What the status of a Backup must look like. docs/policies.md takes it from here to enforcing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: backup-status
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [acme.example]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [backups/status]
  variables:
    - name: copied
      expression: object.?status.copied.orValue(0)
  validations:
    - expression: variables.copied <= size(object.spec.volumes)
      messageExpression: >-
        'status.copied is %d, but spec.volumes lists %d'.format([variables.copied, size(object.spec.volumes)])
    - expression: object.?status.phase.orValue('Pending') in ['Pending', 'Running', 'Done', 'Failed']
      message: status.phase must be Pending, Running, Done or Failed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: backup-status
spec:
  policyName: backup-status
  validationActions: [Deny]
