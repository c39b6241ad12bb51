{{- if .Values.prometheusRule.enabled }}
{{- /* A pod that can't be scheduled is no target at all, so each daemon is looked for by name. */}}
{{- $absent := list }}
{{- range $name, $_ := include "moorline.daemons" . | fromYaml }}
{{- $absent = append $absent (printf `absent(up{job="moorline",namespace=%q,service=%q})` $.Release.Namespace $name) }}
{{- end }}
{{- $rules := .Files.Get "files/alerts.yml" | replace `absent(up{job="moorline"})` (join " or " $absent) }}
{{- with .Values.prometheusRule.docsUrl }}
{{- $rules = replace "runbook_url: docs/" (printf "runbook_url: %s/" (trimSuffix "/" .)) $rules }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "moorline.name" . }}
  labels: {{- include "moorline.labels" . | fromYaml | merge (dict) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- $rules | fromYaml | toYaml | nindent 2 }}
{{- end }}
