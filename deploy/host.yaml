# Generated from deploy/chart by `cargo xtask manifests`. Do not edit.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rehook
  namespace: rehook-system
  labels:
    app.kubernetes.io/name: rehook
    app.kubernetes.io/instance: rehook
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: rehook
      app.kubernetes.io/instance: rehook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rehook
        app.kubernetes.io/instance: rehook
    spec:
      serviceAccountName: rehook
      # A Service named rehook would set REHOOK_* variables, which the host reads as flags.
      enableServiceLinks: false
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: host
        image: "rehook.example/rehook:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - run
        - "--http-address=0.0.0.0:8080"
        - "--webhook-address=0.0.0.0:9443"
        # Anyone may write the volume's root, so the host makes a private folder in it.
        - --cache-dir=/var/cache/rehook/host
        - --compile-memory=4096
        - --log-format=text
        env:
        - name: REHOOK_LOG
          value: "info"
        ports:
        - {name: http, containerPort: 8080}
        - {name: webhooks, containerPort: 9443}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: cache, mountPath: /var/cache/rehook}
        - {name: tmp, mountPath: /tmp}
      volumes:
      - name: cache
        emptyDir: {sizeLimit: "8Gi"}
      - name: tmp
        emptyDir: {}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: rehook
            app.kubernetes.io/instance: rehook
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rehook
  namespace: rehook-system
  labels:
    app.kubernetes.io/name: rehook
    app.kubernetes.io/instance: rehook
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: rehook
      app.kubernetes.io/instance: rehook
---
apiVersion: v1
kind: Service
metadata:
  name: rehook-webhooks
  namespace: rehook-system
  labels:
    app.kubernetes.io/name: rehook-webhooks
spec:
  selector:
    app.kubernetes.io/name: rehook
    app.kubernetes.io/instance: rehook
  ports:
  - {name: webhooks, port: 443, targetPort: webhooks}
