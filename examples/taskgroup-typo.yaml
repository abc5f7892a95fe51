# Refused: the operator would read the misspelt filter as every node.
apiVersion: operator.kubeadm.x-k8s.io/v1alpha1
kind: TaskGroup
metadata:
  name: drain-one-worker
  annotations:
    kube-usher.io/nodes: workers
spec:
  nodeFilter: head
  template:
    spec:
      commands:
        - kubectlDrain: {}
