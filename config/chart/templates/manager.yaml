{{- if not .Values.remote.rulesOnly }}
{{- $webhook := eq (include "kiln.form" .) "Webhook" }}
{{- range .Values.shards | default (list dict) }}
{{- $name := list "kiln-manager" .name | compact | join "-" }}
{{- $labels := dict "app.kubernetes.io/name" "kiln" "app.kubernetes.io/component" "manager" "app.kubernetes.io/instance" $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels: {{- toYaml $labels | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata: {{- include "kiln.podMetadata" (list $ $labels) | nindent 6 }}
    spec:
      serviceAccountName: kiln-manager
      {{- include "kiln.pod" $ | nindent 6 }}
      topologySpreadConstraints:
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/instance: {{ $name }}}
        matchLabelKeys: [pod-template-hash]
      {{- end }}
      containers:
      - name: manager
        {{- include "kiln.container" $ | nindent 8 }}
        args:
        - --leader-elect
        - --leader-election-namespace={{ $.Release.Namespace }}
        - --leader-election-lease-duration={{ $.Values.leaseSeconds }}s
        - --class-namespace={{ $.Release.Namespace }}
        - --zap-log-level={{ $.Values.logLevel }}
        - --health-probe-bind-address=:8081
        {{- if $.Values.metrics.enabled }}
        - --metrics-bind-address=:8080
        {{- end }}
        {{- if $webhook }}
        - --webhook-bind-address=:{{ $.Values.admission.webhookPort }}
        - --webhook-secret={{ $.Release.Namespace }}/kiln-webhook
        {{- end }}
        {{- with $.Values.namespaces }}
        - --namespaces={{ join "," . }}
        {{- end }}
        {{- with .selector }}
        - {{ print "--selector=" . | quote }}
        {{- end }}
        {{- with $.Values.allowedDestinations }}
        - {{ join "," . | print "--allowed-destinations=" | quote }}
        {{- end }}
        {{- with $.Values.checks.allowedDestinations }}
        - {{ join "," . | print "--check-allowed-destinations=" | quote }}
        {{- end }}
        {{- if $.Values.rbac.allowMissingPolicies }}
        - --allow-missing-rights-policies
        {{- end }}
        {{- if $.Values.rbac.copySecrets }}
        - --copy-secrets
        {{- end }}
        {{- range $.Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: health, containerPort: 8081}
        {{- if $.Values.metrics.enabled }}
        - {name: metrics, containerPort: 8080}
        {{- end }}
        {{- if $webhook }}
        - {name: webhook, containerPort: {{ $.Values.admission.webhookPort }}}
        # The API server keeps calling a pod for a moment after it has left the Service.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        {{- end }}
        # The manager answers no probe until it has asked the API server what it serves. It gets ten minutes.
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 3
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $labels | nindent 6 }}
{{- end }}
{{- end }}
