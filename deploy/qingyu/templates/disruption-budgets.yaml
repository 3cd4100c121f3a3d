{{- range $role, $_ := include "qingyu.ports" . | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "qingyu.roleMetadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow  # An outage of Kafka must not block a node's drain.
  selector:
    matchLabels: {{- include "qingyu.roleSelector" (list $ $role) | nindent 6 }}
{{- end }}
