# Manifests, and what a 1.34 API server stored for them with kube-usher 0.1.0. Never regenerate these with a later version.
serverSide: false
manifest:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: plain
  spec:
    template:
      metadata:
        labels:
          run: plain
      spec:
        restartPolicy: Never
        containers:
          - name: main
            image: busybox
    manualSelector: true
    selector:
      matchLabels:
        run: plain
stored:
  kind: Job
  apiVersion: batch/v1
  metadata:
    name: plain
    namespace: default
    labels:
      run: plain
    annotations:
      kube-usher.io/added: /spec/template/spec/nodeSelector/kubernetes.io~1os
      kube-usher.io/mutated-by: job-os-label
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    selector:
      matchLabels:
        run: plain
    manualSelector: true
    template:
      metadata:
        labels:
          run: plain
      spec:
        containers:
          - name: main
            image: busybox
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        nodeSelector:
          kubernetes.io/os: linux
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
---
serverSide: true
manifest:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: applied
  spec:
    template:
      metadata:
        labels:
          run: applied
      spec:
        restartPolicy: Never
        containers:
          - name: main
            image: busybox
        nodeSelector:
          kubernetes.io/hostname: linux
    manualSelector: true
    selector:
      matchLabels:
        run: applied
stored:
  kind: Job
  apiVersion: batch/v1
  metadata:
    name: applied
    namespace: default
    labels:
      run: applied
    annotations:
      kube-usher.io/added: /spec/template/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchExpressions/0
      kube-usher.io/mutated-by: job-os-label
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    selector:
      matchLabels:
        run: applied
    manualSelector: true
    template:
      metadata:
        labels:
          run: applied
      spec:
        containers:
          - name: main
            image: busybox
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        nodeSelector:
          kubernetes.io/hostname: linux
        securityContext: {}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - key: kubernetes.io/os
                      operator: In
                      values:
                        - linux
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
---
serverSide: true
manifest:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: applied-with-affinity
  spec:
    template:
      metadata:
        labels:
          run: applied-with-affinity
      spec:
        restartPolicy: Never
        containers:
          - name: main
            image: busybox
        nodeSelector:
          kubernetes.io/hostname: linux
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - key: topology.kubernetes.io/zone
                      operator: NotIn
                      values:
                        - a
                - matchExpressions:
                    - key: topology.kubernetes.io/zone
                      operator: NotIn
                      values:
                        - b
    manualSelector: true
    selector:
      matchLabels:
        run: applied-with-affinity
stored:
  kind: Job
  apiVersion: batch/v1
  metadata:
    name: applied-with-affinity
    namespace: default
    labels:
      run: applied-with-affinity
    annotations:
      kube-usher.io/added: /spec/template/spec/nodeSelector/kubernetes.io~1os
      kube-usher.io/mutated-by: job-os-label
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    selector:
      matchLabels:
        run: applied-with-affinity
    manualSelector: true
    template:
      metadata:
        labels:
          run: applied-with-affinity
      spec:
        containers:
          - name: main
            image: busybox
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        nodeSelector:
          kubernetes.io/hostname: linux
          kubernetes.io/os: linux
        securityContext: {}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - key: topology.kubernetes.io/zone
                      operator: NotIn
                      values:
                        - a
                - matchExpressions:
                    - key: topology.kubernetes.io/zone
                      operator: NotIn
                      values:
                        - b
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
---
serverSide: false
manifest:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: suspended
  spec:
    template:
      metadata:
        labels:
          run: suspended
      spec:
        restartPolicy: Never
        containers:
          - name: main
            image: busybox
    manualSelector: true
    selector:
      matchLabels:
        run: suspended
    suspend: true
stored:
  kind: Job
  apiVersion: batch/v1
  metadata:
    name: suspended
    namespace: default
    labels:
      run: suspended
    annotations:
      kube-usher.io/added: /spec/template/spec/nodeSelector/kubernetes.io~1os
      kube-usher.io/mutated-by: job-os-label
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    selector:
      matchLabels:
        run: suspended
    manualSelector: true
    template:
      metadata:
        labels:
          run: suspended
      spec:
        containers:
          - name: main
            image: busybox
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        nodeSelector:
          kubernetes.io/os: linux
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: true
    podReplacementPolicy: TerminatingOrFailed
---
serverSide: false
manifest:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: with-owner
    annotations:
      kube-usher.io/owner: Operation/upgrade
  spec:
    template:
      metadata:
        labels:
          run: with-owner
      spec:
        restartPolicy: Never
        containers:
          - name: main
            image: busybox
    manualSelector: true
    selector:
      matchLabels:
        run: with-owner
stored:
  kind: Job
  apiVersion: batch/v1
  metadata:
    name: with-owner
    namespace: default
    labels:
      run: with-owner
    annotations:
      kube-usher.io/added: /metadata/ownerReferences/0,/spec/template/spec/nodeSelector/kubernetes.io~1os
      kube-usher.io/mutated-by: job-os-label,owner-reference
      kube-usher.io/owner: Operation/upgrade
    ownerReferences:
      - apiVersion: operator.kubeadm.x-k8s.io/v1alpha1
        kind: Operation
        name: upgrade
        uid: OPERATION_UID
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    selector:
      matchLabels:
        run: with-owner
    manualSelector: true
    template:
      metadata:
        labels:
          run: with-owner
      spec:
        containers:
          - name: main
            image: busybox
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        nodeSelector:
          kubernetes.io/os: linux
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
---
serverSide: false
manifest:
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
stored:
  apiVersion: operator.kubeadm.x-k8s.io/v1alpha1
  kind: TaskGroup
  metadata:
    annotations:
      kube-usher.io/added: /metadata/labels/operator.kubeadm.x-k8s.io~1order,/metadata/labels/operator.kubeadm.x-k8s.io~1taskgroup,/metadata/labels/operator.kubeadm.x-k8s.io~1uid,/metadata/ownerReferences/0,/spec/nodeFilter,/spec/nodeSelector/matchExpressions,/spec/nodeSelector/matchLabels/kubernetes.io~1os,/spec/selector/matchLabels/operator.kubeadm.x-k8s.io~1operation,/spec/selector/matchLabels/operator.kubeadm.x-k8s.io~1order,/spec/selector/matchLabels/operator.kubeadm.x-k8s.io~1taskgroup,/spec/selector/matchLabels/operator.kubeadm.x-k8s.io~1uid,/spec/template/metadata/labels/operator.kubeadm.x-k8s.io~1operation,/spec/template/metadata/labels/operator.kubeadm.x-k8s.io~1order,/spec/template/metadata/labels/operator.kubeadm.x-k8s.io~1taskgroup,/spec/template/metadata/labels/operator.kubeadm.x-k8s.io~1uid
      kube-usher.io/mutated-by: owner-reference,taskgroup-labels,taskgroup-node-selector
    labels:
      operator.kubeadm.x-k8s.io/operation: upgrade
      operator.kubeadm.x-k8s.io/order: "01"
      operator.kubeadm.x-k8s.io/taskgroup: upgrade-cp-1
      operator.kubeadm.x-k8s.io/uid: first-run
    name: upgrade-01-upgrade-cp-1
    ownerReferences:
      - apiVersion: operator.kubeadm.x-k8s.io/v1alpha1
        blockOwnerDeletion: true
        controller: true
        kind: Operation
        name: upgrade
        uid: OPERATION_UID
  spec:
    nodeFilter: Head
    nodeSelector:
      matchExpressions:
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
      matchLabels:
        kubernetes.io/os: linux
    selector:
      matchLabels:
        operator.kubeadm.x-k8s.io/operation: upgrade
        operator.kubeadm.x-k8s.io/order: "01"
        operator.kubeadm.x-k8s.io/taskgroup: upgrade-cp-1
        operator.kubeadm.x-k8s.io/uid: first-run
    template:
      metadata:
        labels:
          operator.kubeadm.x-k8s.io/operation: upgrade
          operator.kubeadm.x-k8s.io/order: "01"
          operator.kubeadm.x-k8s.io/taskgroup: upgrade-cp-1
          operator.kubeadm.x-k8s.io/uid: first-run
      spec:
        commands:
          - upgradeKubeadm: {}
          - kubeadmUpgradeApply: {}
