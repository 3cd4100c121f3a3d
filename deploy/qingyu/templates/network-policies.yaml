{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $addresses := print .Values.kafka "," .Values.redis "," (dig "redis_security" "sentinels" "" .Values.settings) "," }}
{{- range $role, $port := include "qingyu.ports" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "qingyu.roleMetadata" (list $ $role) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "qingyu.roleSelector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would admit everyone. */}}
  {{- with concat $policy.metricsFrom (eq $role "dashboard" | ternary $policy.dashboardFrom list) }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: {{ $port }}}]
  {{- end }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        {{- range regexFindAll ":[0-9]+[,/? ]" $addresses -1 | uniq }}
        - {port: {{ regexFind "[0-9]+" . }}}
        {{- end }}
    {{- range concat $policy.egress (eq $role "notifier" | ternary $policy.notifierEgress list) }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
