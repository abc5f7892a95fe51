# A custom resource whose controller reports how many of the volumes it has copied.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.acme.example
spec:
  group: acme.example
  scope: Namespaced
  names: { kind: Backup, plural: backups }
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [volumes]
              properties:
                volumes: { type: array, items: { type: string } }
            status:
              type: object
              properties:
                phase: { type: string }
                copied: { type: integer }
                message: { type: string }
