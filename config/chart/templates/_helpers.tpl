{{/* Names are fixed: a cluster has one Kiln, because the CRDs and the rules are the cluster's. */}}

{{/* "Policy" or "Webhook". */}}
{{- define "kiln.form" -}}
{{- if ne .Values.admission.form "Auto" -}}
{{ .Values.admission.form }}
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
Policy
{{- else -}}
Webhook
{{- end -}}
{{- end -}}

{{/* A file of generated/, moved to the release's namespace. Takes the root and the file's name. */}}
{{- define "kiln.generated" -}}
{{- $root := index . 0 -}}
{{ $root.Files.Get (printf "generated/%s.yaml" (index . 1)) | replace "namespace: kiln-system" (printf "namespace: %q" $root.Release.Namespace) | replace "'kiln-system'" (squote $root.Release.Namespace) }}
{{- end -}}

{{/* Prints a list of objects, given as YAML, as documents. */}}
{{- define "kiln.documents" -}}
{{- range fromYamlArray . }}
---
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* Narrows a policy's matchConstraints, or a webhook, to .Values.namespaces. Takes the root and that. */}}
{{- define "kiln.narrow" -}}
{{- $match := index . 1 -}}
{{- with (index . 0).Values.namespaces -}}
{{- $selector := $match.namespaceSelector | default dict -}}
{{- $only := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" . -}}
{{- $_ := set $selector "matchExpressions" (append ($selector.matchExpressions | default list) $only) -}}
{{- $_ := set $match "namespaceSelector" $selector -}}
{{- end -}}
{{- end -}}

{{/* A role and its binding, for the cluster if there is no namespace. Takes name, namespace, rules and subjects. */}}
{{- define "kiln.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects: {{- toYaml .subjects | nindent 0 }}
{{- end -}}

{{/* A ServiceAccount with the rights of generated/NAME-rules.yaml. Takes root, name and further subjects. */}}
{{- define "kiln.account" }}
{{- $name := printf "kiln-%s" .name }}
{{- $rules := include "kiln.generated" (list .root (printf "%s-rules" .name)) | fromYaml }}
{{- $subjects := prepend (.subjects | default list) (dict "kind" "ServiceAccount" "name" $name "namespace" .root.Release.Namespace) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .root.Release.Namespace | quote }}
{{- range .root.Values.namespaces }}
{{- include "kiln.grant" (dict "name" (printf "%s-releases" $name) "namespace" . "rules" $rules.namespaced "subjects" $subjects) }}
{{- end }}
{{- with ternary $rules.all $rules.cluster (empty .root.Values.namespaces) }}
{{- include "kiln.grant" (dict "name" $name "rules" . "subjects" $subjects) }}
{{- end }}
{{- end -}}

{{/* A pod's metadata. Takes the root and the pod's own labels. */}}
{{- define "kiln.podMetadata" -}}
{{- $values := (index . 0).Values -}}
labels: {{- merge (deepCopy (index . 1)) ($values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with $values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* What the manager's and the uninstall Job's pods share. */}}
{{- define "kiln.pod" -}}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ quote . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* What their containers share. */}}
{{- define "kiln.container" -}}
{{- $image := .Values.image -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
env:
{{- $named := dict }}
{{- range .Values.env }}{{ $_ := set $named (toString .name) true }}{{ end }}
{{- if not (hasKey $named "GOMEMLIMIT") }}
- name: GOMEMLIMIT
  valueFrom:
    resourceFieldRef: {resource: limits.memory, divisor: "1"}
{{- end }}
{{- with .Values.env }}
{{- toYaml . | nindent 0 }}
{{- end }}
{{- with .Values.resources }}
resources: {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  readOnlyRootFilesystem: true
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}
