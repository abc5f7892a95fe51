# Chooses no OS, so it could be bound to a Windows node. It gets the Linux label.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: busybox
          command: ["echo", "migrated"]
