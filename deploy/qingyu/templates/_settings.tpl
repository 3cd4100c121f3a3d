{{/* A role's qingyu.toml. A channel is valid only with its secrets, which the notifier alone has. */}}
{{- define "qingyu.toml" -}}
{{- $values := (first .).Values -}}
{{- $settings := merge (pick $values "kafka" "redis" "prefix") (deepCopy $values.settings) -}}
{{- if $values.ingress.enabled -}}
  {{- $url := print (empty $values.ingress.tlsSecret | ternary "http://" "https://") $values.ingress.host -}}
  {{- $settings = merge $settings (dict "dashboard" (dict "public_url" $url)) -}}
{{- end -}}
{{- if and $settings.notify (ne (last .) "notifier") -}}
  {{- $_ := unset $settings.notify "channels" -}}
{{- end -}}
{{- toToml $settings -}}
{{- end }}

{{/* The entries of `secrets` that a role needs. */}}
{{- define "qingyu.secrets" -}}
{{- $role := last . -}}
{{- $owners := dict "notify" "notifier" "dashboard" "dashboard" -}}
{{- $needed := dict -}}
{{- range $setting, $secret := (first .).Values.secrets -}}
  {{- if and $secret (eq $role (get $owners (splitList "." $setting | first) | default $role)) -}}
    {{- $_ := set $needed $setting $secret -}}
  {{- end -}}
{{- end -}}
{{- toYaml $needed -}}
{{- end }}

{{- define "qingyu.refuseSecrets" -}}
{{- $found := list -}}
{{- if regexMatch ":[^/]*@|[?&]password=" (regexReplaceAll "^[a-z]+://" .Values.redis "") -}}
  {{- $found = append $found "redis" -}}
{{- end -}}
{{- range $section := list "kafka_security" "redis_security" "dashboard" -}}
  {{- range $key, $_ := get $.Values.settings $section | default dict -}}
    {{- if regexMatch "(password|token)$" $key -}}
      {{- $found = append $found (print $section "." $key) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $name, $channel := dig "notify" "channels" dict .Values.settings -}}
  {{- if $channel.secret -}}
    {{- $found = append $found (print "notify.channels." $name ".secret") -}}
  {{- end -}}
  {{- $harmless := and (eq (toString $channel.kind) "alertmanager") (not (contains "@" (toString $channel.url))) -}}
  {{- if and $channel.url (not $harmless) -}}
    {{- $found = append $found (print "notify.channels." $name ".url") -}}
  {{- end -}}
{{- end -}}
{{- with $found -}}
  {{- fail (printf "A ConfigMap would show %s. Put each in a Secret, and name that under `secrets`, as in %s: {name: my-secret, key: my-key}." (join ", " .) (first .)) -}}
{{- end -}}
{{- end }}
