{{- /* The limits of a field. Those of a type with a heading are under that heading, but for its list of values. */ -}}
{{- define "fieldLimits" -}}
{{- $element := .Type.UnderlyingType | default .Type -}}
{{- if .Type.IsAlias }}{{ $element = .Type }}{{ end -}}
{{- $linked := or $element.Members $element.IsAlias -}}
{{- $own := dict -}}
{{- $inherited := dict -}}
{{- range $name, $values := .Markers -}}
{{- if ne (toJson $values) (toJson (index $element.Markers $name)) -}}
{{- $_ := set $own $name $values -}}
{{- else if or (not $linked) (hasSuffix ":Enum" $name) -}}
{{- $_ := set $inherited $name $values -}}
{{- end -}}
{{- end -}}
{{- $limits := dict "list" list -}}
{{- if not (index .Markers "optional") }}{{ $_ := set $limits "list" (list "required") }}{{ end -}}
{{- template "describe" (dict "markers" $own "into" $limits "each" "") -}}
{{- template "describe" (dict "markers" $inherited "into" $limits "each" (ternary "each " "" (hasPrefix "[]" .Type.UID))) -}}
{{- join "; " $limits.list -}}
{{- end -}}

{{- define "typeLimits" -}}
{{- $own := dict -}}
{{- range $name, $values := .Markers }}{{ $_ := set $own $name $values }}{{ end -}}
{{- $limits := dict "list" list -}}
{{- template "describe" (dict "markers" $own "into" $limits "each" "") -}}
{{- join "; " $limits.list -}}
{{- end -}}

{{- /* Adds markers to a list, in words. A validation marker that has no words here stops the generator. */ -}}
{{- define "describe" -}}
{{- $rules := dict -}}
{{- range $name, $values := .markers -}}
{{- if hasPrefix "kubebuilder:validation:" $name }}{{ $_ := set $rules (trimPrefix "kubebuilder:validation:" $name) $values }}{{ end -}}
{{- end -}}
{{- /* The values of an enum, or the message of a number or percentage, say all that these would. */ -}}
{{- if or $rules.Enum $rules.XIntOrString }}{{ $rules = omit $rules "MaxLength" "Pattern" }}{{ end -}}
{{- $words := list -}}
{{- if $rules.Format }}{{ $rules = omit $rules "Format" "MaxLength" "Pattern" }}{{ $words = append $words "a time in RFC 3339" }}{{ end -}}
{{- range list
  (list "Minimum" "Maximum" "%s") (list "items:Minimum" "items:Maximum" "each %s") (list "MinLength" "MaxLength" "%s characters")
  (list "MinItems" "MaxItems" "%s items") (list "MinProperties" "MaxProperties" "%s entries") -}}
{{- $min := get $rules (index . 0) -}}
{{- $max := get $rules (index . 1) -}}
{{- if and $min $max -}}
{{- $words = append $words (printf (index . 2) (print (toJson (first $min)) " to " (toJson (first $max)))) -}}
{{- else if or $min $max -}}
{{- $words = append $words (printf (index . 2) (print (ternary "up to " "at least " (empty $min)) (toJson (first (or $min $max))))) -}}
{{- end -}}
{{- $rules = omit $rules (index . 0) (index . 1) -}}
{{- end -}}
{{- range $rules.Enum }}{{ $words = append $words (print "one of `" (join "`, `" .) "`") }}{{ end -}}
{{- range $rules.Pattern }}{{ $words = append $words (printf "matches `%s`" . | replace "|" "\\|") }}{{ end -}}
{{- range $rules.XValidation }}{{ $words = append $words (printf "rule: \"%s\"" .Message) }}{{ end -}}
{{- range .markers.listType }}{{ if eq (print .) "set" }}{{ $words = append $words "no duplicates" }}{{ end }}{{ end -}}
{{- range keys (omit $rules "Enum" "Pattern" "XValidation" "XIntOrString" "Type" "Schemaless") -}}
{{- fail (print "hack/reference/templates/limits.tpl has no words for the marker " .) -}}
{{- end -}}
{{- range $words }}{{ $_ := set $.into "list" (append $.into.list (print $.each .)) }}{{ end -}}
{{- end -}}
