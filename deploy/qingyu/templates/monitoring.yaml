{{- $labels := merge (include "qingyu.labels" . | fromYaml) .Values.monitoring.labels }}
{{- $metadata := dict "name" (include "qingyu.name" .) "namespace" .Release.Namespace "labels" $labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "qingyu.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      relabelings:
        - {action: replace, targetLabel: qingyu_prefix, replacement: {{ quote .Values.prefix }}}
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- .Files.Get "monitoring/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "qingyu.name" . }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "qingyu.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  qingyu.json: {{ .Files.Get "monitoring/grafana.json" | toJson }}
{{- end }}
