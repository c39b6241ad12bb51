{{- $values := .Values }}
{{- range $name, $daemon := include "moorline.daemons" . | fromYaml }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "moorline.labels" $ | nindent 4 }}
spec:
  # A second replica would have a ledger of its own, and would run every action again.
  replicas: 1
  serviceName: {{ $name }}
  # So that a pod that is not ready can be replaced by an upgrade.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "moorline.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $name }}
  template:
    metadata:
      labels:
        {{- include "moorline.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $name }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int $values.terminationGracePeriodSeconds }}
      securityContext: {{- toYaml $values.podSecurityContext | nindent 8 }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      # A volume's root is open to the group, and neither the state nor the agent of local tasks may lie in such a folder.
      initContainers:
        - name: home
          {{- include "moorline.container" $ | nindent 10 }}
          command: [install, -d, -m, "0700", /volume/home]
          resources: {{- toYaml $daemon.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /volume}
      containers:
        - name: moorline
          {{- include "moorline.container" $ | nindent 10 }}
          args: [run, --log-format, {{ $values.log.format }}, --log-level, {{ $values.log.level }}]
          env:
            - {name: HOME, value: /var/lib/moorline}
            - {name: MOORLINE_CONFIG, value: /etc/moorline/moorline.yml}
            {{- with $values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 9470}
          # It reads its whole ledger before it listens.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{- toYaml $daemon.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/moorline, subPath: home}
            - {name: config, mountPath: /etc/moorline, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $values.sshSecret }}
            - {name: ssh, mountPath: /var/lib/moorline/.ssh, readOnly: true}
            {{- end }}
            {{- if $values.apiToken.secret }}
            - {name: api-token, mountPath: /run/moorline-api, readOnly: true}
            {{- end }}
            {{- range $index, $secret := $values.secrets }}
            - {name: secret-{{ $index }}, mountPath: "/run/secrets/{{ $secret }}", readOnly: true}
            {{- end }}
      # 288 is 0440.
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tmp
          emptyDir: {}
        {{- with $values.sshSecret }}
        - name: ssh
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- with $values.apiToken.secret }}
        - name: api-token
          secret:
            secretName: {{ quote . }}
            defaultMode: 288
            items: [{key: {{ quote $values.apiToken.key }}, path: token}]
        {{- end }}
        {{- range $index, $secret := $values.secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 288}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $values.persistence.size }}}
{{- end }}
