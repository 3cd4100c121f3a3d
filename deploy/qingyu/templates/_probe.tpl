{{/* Takes (list path port onLoopback). The kubelet cannot reach a pod's loopback by itself. */}}
{{- define "qingyu.probe" -}}
{{- if last . -}}
exec:
  command: [python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:{{ index . 1 }}{{ first . }}')"]
{{- else -}}
httpGet: {path: {{ first . }}, port: http}
{{- end }}
timeoutSeconds: 5
{{- end }}
