# Only names its Operation. It gets the owner reference, its labels and its node selector.
apiVersion: operator.kubeadm.x-k8s.io/v1alpha1
kind: TaskGroup
metadata:
  name: upgrade-01-upgrade-cp-1
  labels:
    operator.kubeadm.x-k8s.io/operation: upgrade
spec:
  template:
    spec:
      commands:
        - upgradeKubeadm: {}
        - kubeadmUpgradeApply: {}
