{{- $shadow := eq .Values.mode "shadow" }}
{{- $mounted := ternary (list) .Values.workerKubeconfigSecrets $shadow }}
{{- $hasFiles := or .Values.config .Values.jobKinds }}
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
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- if $hasFiles }}
      {{- $_ := set $annotations "cohortd.io/settings" (list .Values.config .Values.jobKinds | toJson | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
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
        {{- if .Values.config }}
        - --config=/etc/cohortd/config.yaml
        # These stay the chart's, so that old and new replicas share one Lease during an upgrade.
        - --namespace={{ .Release.Namespace }}
        - --lease=cohortd
        {{- if $shadow }}
        - --leader-elect=false
        {{- end }}
        {{- if not (include "cohortd.webhook" .) }}
        - --webhook=0
        {{- end }}
        {{- end }}
        {{- if .Values.jobKinds }}
        - --job-kinds=/etc/cohortd/job-kinds.yaml
        {{- end }}
        {{- if .Values.fairSharing }}
        - --fair-sharing
        {{- end }}
        - --http=:{{ .Values.httpPort }}
        {{- if include "cohortd.webhook" . }}
        - --webhook=:{{ .Values.webhook.port }}
        - --webhook-service={{ include "cohortd.name" . }}
        {{- end }}
        {{- if include "cohortd.visibility" . }}
        - --visibility=:{{ include "cohortd.visibilityPort" . }}
        {{- end }}
        {{- with .Values.podsReady }}
        {{- if .timeout }}
        - --pods-ready-timeout={{ .timeout }}
        - --pods-ready-backoff={{ .backoff }}
        - --pods-ready-retries={{ .retries }}
        {{- end }}
        {{- end }}
        {{- $dispatching := dig "multiKueue" (dict) (.Values.config | default dict) }}
        {{- if not (hasKey $dispatching "dispatcherName") }}
        - --dispatch={{ .Values.multikueue.dispatch }}
        {{- end }}
        {{- if not (hasKey $dispatching "workerLostTimeout") }}
        - --worker-lost-timeout={{ .Values.multikueue.workerLostTimeout }}
        {{- end }}
        {{- if not (hasKey $dispatching "origin") }}
        - --multikueue-origin={{ .Values.multikueue.origin }}
        {{- end }}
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
        {{- if include "cohortd.visibility" . }}
        - name: visibility
          containerPort: {{ include "cohortd.visibilityPort" . }}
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
      {{- if or $mounted $hasFiles }}
        volumeMounts:
        {{- if $hasFiles }}
        - name: settings
          mountPath: /etc/cohortd
          readOnly: true
        {{- end }}
        {{- range $index, $secret := $mounted }}
        - name: worker-{{ $index }}
          mountPath: /etc/multikueue/kubeconfigs/{{ $secret }}
          readOnly: true
        {{- end }}
      volumes:
      {{- if $hasFiles }}
      - name: settings
        configMap:
          name: {{ include "cohortd.name" . }}
      {{- end }}
      {{- range $index, $secret := $mounted }}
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
