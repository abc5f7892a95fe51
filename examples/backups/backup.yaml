# The Backup is admitted. Its status is refused when written to the status subresource: 3 of 2 volumes are copied.
apiVersion: acme.example/v1
kind: Backup
metadata:
  name: nightly
spec:
  volumes: [orders, invoices]
status:
  phase: Running
  copied: 3
