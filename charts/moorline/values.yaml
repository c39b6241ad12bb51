image:
  # Where you pushed the image that the repository's Dockerfile builds.
  repository: moorline
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# As in moorline.yml. A change reaches the running daemon within a minute or two, with no restart. Required.
environments: {}
#   prod:
#     repo: git@example.com:ops/infra.git
#     inventory: inventories/prod
#     vault_password_file: /run/secrets/vault/password

# With none, one pod runs every environment. Otherwise each has a pod, a volume and a Service of its own.
daemons: {}
#   staging: {environments: [staging]}
#   prod-eu: {environments: [prod], limit: eu}
#   prod-us: {environments: [prod], limit: us, resources: {requests: {memory: 1Gi}}}

# The page's address as people reach it, for links in notifications. A daemon can have its own.
publicUrl: ""

# A Secret that becomes ~/.ssh: keys such as id_ed25519, known_hosts, and perhaps config.
sshSecret: ""

# A Secret with the token of the API and the page. Without one, only metrics, probes and webhooks answer.
apiToken:
  secret: ""
  key: token

# More Secrets, by name. Each key becomes the file /run/secrets/NAME/KEY.
secrets: []

# More environment variables, as in a container's `env`.
env: []

log:
  format: json
  level: info

persistence:
  size: 5Gi
  # By default, the cluster's.
  storageClass: ""

resources:
  requests: {cpu: 100m, memory: 256Mi}

# A pod that is told to stop finishes its batch first.
terminationGracePeriodSeconds: 1800

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each start would open the private files of the state directory to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where your team can read Moorline's docs folder. It makes each alert's runbook_url a full address.
  docsUrl: ""

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
