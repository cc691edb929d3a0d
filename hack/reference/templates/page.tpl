{{- /* crd-ref-docs starts at "gvList". Types come in the order in which a reader meets them, from each kind down. */ -}}
{{- define "gvList" -}}
{{- $api := index . 0 -}}
<!-- Written by "make generate" from the comments in api/v1alpha1. Edit those. -->

# API reference

The API `{{ $api.GroupVersionString }}` has two namespaced kinds, [BatchRelease](#batchrelease) (`br`) and
[ReleasePolicy](#releasepolicy) (`rp`). Three more are cluster-wide and optional: [ReleaseClass](#releaseclass),
[ClusterReleasePolicy](#clusterreleasepolicy) (`crp`) and [ReleaseFreeze](#releasefreeze) (`freeze`). The same descriptions are in your cluster:

```sh
kubectl explain batchreleases.release.kiln.dev.spec.strategy
```

A field is optional unless its limits say that it is required. A *rule* is quoted by the message with which the API server
refuses a write that breaks it. Conditions and their reasons are in [Labels, annotations and events](labels-and-events.md).
{{ $seen := dict }}
{{- range $api.SortedKinds }}
{{- template "tree" (dict "type" ($api.TypeForKind .) "api" $api "seen" $seen) }}
{{- end }}
{{- end -}}

{{- /* A type, and then each type that its fields have and that has not been written yet. */ -}}
{{- define "tree" -}}
{{- if and .type (not (hasKey .seen .type.Name)) -}}
{{- $_ := set .seen .type.Name true -}}
{{- template "type" .type -}}
{{- range .type.Members -}}
{{- $element := .Type.ValueType | default .Type -}}
{{- if and (contains "/kiln/api/" $element.Package) (not (has $element.Name (list "Message" "Word" "ObjectName" "ServiceName" "UserName" "ChangeText"))) -}}
{{- template "tree" (dict "type" ($.api.TypeForKind $element.Name) "api" $.api "seen" $.seen) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
