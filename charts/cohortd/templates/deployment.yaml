{{- $shadow := eq .Values.mode "shadow" }}
{{- $mounted := ternary (list) .Values.workerKubeconfigSecrets $shadow }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cohortd.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "cohortd.replicas" . }}
  selector:
    matchLabels:
      {{- include "cohortd.selector" . | nindent 6 }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        {{- merge (include "cohortd.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "cohortd.name" . }}
      enableServiceLinks: false
      containers:
      - name: cohortd
        image: {{ include "cohortd.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - --mode={{ .Values.mode }}
        {{- if not $shadow }}
        - --leader-elect
        {{- end }}
        {{- if .Values.fairSharing }}
        - --fair-sharing
        {{- end }}
        - --http=:{{ .Values.httpPort }}
        {{- if include "cohortd.webhook" . }}
        - --webhook=:{{ .Values.webhook.port }}
        - --webhook-service={{ include "cohortd.name" . }}
        {{- end }}
        {{- with .Values.podsReady }}
        {{- if .timeout }}
        - --pods-ready-timeout={{ .timeout }}
        - --pods-ready-backoff={{ .backoff }}
        - --pods-ready-retries={{ .retries }}
        {{- end }}
        {{- end }}
        - --dispatch={{ .Values.multikueue.dispatch }}
        - --worker-lost-timeout={{ .Values.multikueue.workerLostTimeout }}
        - --multikueue-origin={{ .Values.multikueue.origin }}
        - --namespace-label={{ .Values.namespaceLabel }}
        - --log-level={{ .Values.logging.level }}
        - --log-format={{ .Values.logging.format }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        {{- with .Values.extraEnv }}
        env:
          {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - name: http
          containerPort: {{ .Values.httpPort }}
        {{- if include "cohortd.webhook" . }}
        - name: webhook
          containerPort: {{ .Values.webhook.port }}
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
        # So that `kubectl describe pod` shows why it refused to start.
        terminationMessagePolicy: FallbackToLogsOnError
        {{- with .Values.resources }}
        resources:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .Values.securityContext }}
        securityContext:
          {{- toYaml . | nindent 10 }}
        {{- end }}
      {{- with $mounted }}
        volumeMounts:
        {{- range $index, $secret := . }}
        - name: worker-{{ $index }}
          mountPath: /etc/multikueue/kubeconfigs/{{ $secret }}
          readOnly: true
        {{- end }}
      volumes:
      {{- range $index, $secret := . }}
      - name: worker-{{ $index }}
        secret:
          secretName: {{ quote $secret }}
          # One missing worker must not keep the controller from starting.
          optional: true
      {{- end }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  {{- include "cohortd.selector" . | nindent 18 }}
        {{- end }}
