{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "moorline.name" . }}.dashboard
  labels: {{- include "moorline.labels" . | fromYaml | merge (dict) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  moorline.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
