# The cluster that the examples assume: a control-plane node, a Linux and a Windows worker, and an Operation.
apiVersion: v1
kind: Node
metadata:
  name: control-1
  labels:
    kubernetes.io/os: linux
    beta.kubernetes.io/os: linux
    node-role.kubernetes.io/control-plane: ""
---
apiVersion: v1
kind: Node
metadata:
  name: linux-1
  labels:
    kubernetes.io/os: linux
    beta.kubernetes.io/os: linux
---
apiVersion: v1
kind: Node
metadata:
  name: windows-1
  labels:
    kubernetes.io/os: windows
    beta.kubernetes.io/os: windows
---
apiVersion: operator.kubeadm.x-k8s.io/v1alpha1
kind: Operation
metadata:
  name: upgrade
  # A cluster assigns its own uid.
  uid: 6f1c2a40-5d0b-4c1e-9a57-3e8b1f0d7c22
  labels:
    operator.kubeadm.x-k8s.io/operation: upgrade
    operator.kubeadm.x-k8s.io/uid: 0b6d3c1e-8f42-4a77-b1d9-5c2e7a90f413
spec:
  upgrade:
    kubernetesVersion: v1.34.3
