{{- if .Values.ingress.enabled }}
{{- if include "qingyu.onLoopback" (list . "dashboard") }}
  {{- fail "An ingress needs a token for the dashboard. Name its Secret as dashboard.token under `secrets`." }}
{{- end }}
{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.dashboardFrom) }}
  {{- fail "The network policy would shut the ingress out. Name your ingress controller in networkPolicy.dashboardFrom." }}
{{- end }}
{{- $host := required "An ingress needs ingress.host." .Values.ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "qingyu.roleMetadata" (list . "dashboard") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "qingyu.name" . }}-dashboard, port: {name: http}}
{{- end }}
