# Every option at once: the chart's tests use this.
image: {repository: registry.example/moorline, pullSecrets: [registry]}
environments:
  staging:
    repo: git@example.com:ops/infra.git
    inventory: inventories/staging
  prod:
    repo: git@example.com:ops/infra.git
    inventory: inventories/prod
    vault_password_file: /run/secrets/vault/password
    on_commit: approve
    serial: [1, "25%"]
    heal_limit: 10
    commit_status: {forge: gitea, token_file: /run/secrets/forge/token}
daemons:
  staging: {environments: [staging]}
  prod-eu: {environments: [prod], limit: eu, publicUrl: "https://eu.moorline.example"}
  prod-us: {environments: [prod], limit: us, resources: {requests: {memory: 1Gi}}}
publicUrl: https://moorline.example
sshSecret: ssh
apiToken: {secret: api}
secrets: [vault, forge]
env: [{name: https_proxy, value: "http://proxy.example:3128"}]
persistence: {storageClass: fast}
podAnnotations: {team: ops}
nodeSelector: {zone: inner}
tolerations: [{key: ops, operator: Exists}]
serviceMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true, labels: {release: monitoring}, docsUrl: "https://wiki.example/moorline/"}
dashboard: {enabled: true}
