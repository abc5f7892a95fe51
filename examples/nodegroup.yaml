# The group is admitted. Its status is refused when written to the status subresource: ready exceeds nodes.
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata:
  name: workers
spec:
  nodeType: Static
status:
  nodes: 3
  ready: 5
