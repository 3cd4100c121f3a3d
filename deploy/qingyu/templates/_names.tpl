{{/* Short enough for "-dashboard" to follow within a Service's 63 characters. */}}
{{- define "qingyu.name" -}}
{{- $name := contains "qingyu" .Release.Name | ternary .Release.Name (print .Release.Name "-qingyu") -}}
{{- $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "qingyu.ports" -}}
{scorer: 9101, detector: 9102, notifier: 9103, dashboard: 8080}
{{- end }}

{{- define "qingyu.selector" -}}
app.kubernetes.io/name: qingyu
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "qingyu.labels" -}}
{{ include "qingyu.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The templates below take (list $ role). */}}

{{- define "qingyu.roleSelector" -}}
{{ include "qingyu.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "qingyu.roleMetadata" -}}
{{- $root := first . -}}
name: {{ include "qingyu.name" $root }}-{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "qingyu.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Not empty for a dashboard without a token, which no other pod may reach. */}}
{{- define "qingyu.onLoopback" -}}
{{- $secrets := (first .).Values.secrets -}}
{{- if and (eq (last .) "dashboard") (not (get $secrets "dashboard.token")) }}true{{ end -}}
{{- end }}
