{{- range $name, $_ := include "moorline.daemons" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "moorline.labels" $ | nindent 4 }}
spec:
  # The page and the metrics matter most when the daemon is not ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "moorline.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $name }}
  ports:
    - {name: http, port: 9470, targetPort: http}
{{- end }}
