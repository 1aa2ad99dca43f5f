{{- range $shard := .Values.shards }}
{{- with $.Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "rehook.name" $shard }}
  namespace: rehook-system
  labels:
    {{- include "rehook.selector" $shard | nindent 4 }}
spec:
  replicas: {{ int .replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "rehook.selector" $shard | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rehook.selector" $shard | nindent 8 }}
      {{- with .podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: rehook
      # A Service named rehook would set REHOOK_* variables, which the host reads as flags.
      enableServiceLinks: false
      securityContext:
        {{- $always := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- mergeOverwrite $always (.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
      - name: host
        image: {{ include "rehook.image" $ | quote }}
        imagePullPolicy: {{ .image.pullPolicy }}
        args:
        - run
        {{- with $shard }}
        - --shard={{ . }}
        {{- end }}
        - "--http-address={{ .http.address }}:{{ int .http.port }}"
        {{- if (.webhooks).enabled }}
        - "--webhook-address={{ .http.address }}:{{ int .webhooks.port }}"
        {{- end }}
        # Anyone may write the volume's root, so the host makes a private folder in it.
        - --cache-dir=/var/cache/rehook/host
        - --compile-memory={{ int64 .compileMemoryMiB }}
        - --log-format={{ .log.format }}
        {{- with .otlpEndpoint }}
        - {{ printf "--otlp-endpoint=%s" . | quote }}
        {{- end }}
        {{- range .extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - name: REHOOK_LOG
          value: {{ quote .log.filter }}
        {{- with .extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: http, containerPort: {{ int .http.port }}}
        {{- if (.webhooks).enabled }}
        - {name: webhooks, containerPort: {{ int .webhooks.port }}}
        {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
        {{- with .resources }}
        resources:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: cache, mountPath: /var/cache/rehook}
        - {name: tmp, mountPath: /tmp}
        {{- with .extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      - name: cache
        emptyDir: {sizeLimit: {{ quote .cache.sizeLimit }}}
      - name: tmp
        emptyDir: {}
      {{- with .extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "rehook.selector" $shard | nindent 12 }}
      {{- with .image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      {{- range $field, $value := pick . "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
