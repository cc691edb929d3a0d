{{- if not .Values.remote.rulesOnly }}
{{- include "kiln.account" (dict "root" . "name" "manager") }}
{{- $manager := dict "kind" "ServiceAccount" "name" "kiln-manager" "namespace" .Release.Namespace }}
{{- if .Values.rbac.copySecrets }}
{{- $write := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "create" "patch" "delete") }}
{{- range .Values.namespaces | default (list "") }}
{{- include "kiln.grant" (dict "name" "kiln-manager-secrets" "namespace" . "rules" (list $write) "subjects" (list $manager)) }}
{{- end }}
{{- end }}
{{- if .Values.namespaces }}
{{- /* What classes name is in Kiln's own namespace, which need not be in the list. */}}
{{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") }}
{{- $cronJobs := dict "apiGroups" (list "batch") "resources" (list "cronjobs") "verbs" (list "get") }}
{{- include "kiln.grant" (dict "name" "kiln-manager-classes" "namespace" .Release.Namespace "rules" (list $secrets $cronJobs) "subjects" (list $manager)) }}
{{- end }}
{{- range include "kiln.generated" (list . "roles") | fromYamlArray }}
{{- if and (eq .metadata.name "kiln-approve") (not $.Values.rbac.editorsApprove) }}{{ $_ := unset .metadata "labels" }}{{ end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}

{{- if or .Values.remote.enabled .Values.remote.rulesOnly }}
{{- include "kiln.account" (dict "root" . "name" "remote" "subjects" .Values.remote.subjects) }}
{{- end }}
