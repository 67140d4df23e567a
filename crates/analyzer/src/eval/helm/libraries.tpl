{{/* What templates of widely used library charts give, for a chart that does not hold its dependencies. */}}

{{/* Bitnami's `common`. */}}
{{- define "common.images.image" -}}
{{- with default .imageRoot.registry (.global).imageRegistry }}{{ . }}/{{ end -}}
{{- .imageRoot.repository -}}
{{- with .imageRoot.tag }}:{{ . }}{{ end -}}
{{- end -}}
