apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
# No image is published: build one with the Dockerfile, push it, and name it here.
images:
  - name: kube-usher
    newName: kube-usher
