{{- range $name, $daemon := include "moorline.daemons" . | fromYaml }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "moorline.labels" $ | nindent 4 }}
data:
  moorline.yml: | {{- toYaml $daemon.config | nindent 4 }}
{{- end }}
