{{/* Short enough to leave room for a daemon's name, as a StatefulSet's may have 52 characters. */}}
{{- define "moorline.name" -}}
{{- $name := contains "moorline" .Release.Name | ternary .Release.Name (printf "%s-moorline" .Release.Name) -}}
{{- if gt (len $name) 31 -}}
{{- printf "%s-%s" (trunc 24 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "moorline.selector" -}}
app.kubernetes.io/name: moorline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "moorline.labels" -}}
{{ include "moorline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version }}
{{- end }}

{{/* Each daemon, by the name of its objects, with its moorline.yml as `config`. */}}
{{- define "moorline.daemons" -}}
{{- $all := required "`environments` needs at least one entry" (.Values.environments | default nil) | default dict -}}
{{- $daemons := .Values.daemons | default (dict "" (dict "environments" (keys $all))) -}}
{{- $result := dict -}}
{{- $limits := dict -}}
{{- range $name, $daemon := $daemons -}}
  {{- $environments := dict -}}
  {{- $limit := $daemon.limit | default "" -}}
  {{- range $key := $daemon.environments -}}
    {{- if not (hasKey $all $key) }}{{ fail (printf "daemons.%s: there is no environment `%s`" $name $key) }}{{ end -}}
    {{- $environment := deepCopy (get $all $key) -}}
    {{- $others := get $limits $key | default list -}}
    {{- if and $others (or (not $limit) (has "" $others) (has $limit $others)) -}}
      {{- fail (printf "several daemons run `%s`, so each needs a `limit` of its own" $key) -}}
    {{- end -}}
    {{- $_ := set $limits $key (append $others $limit) -}}
    {{- if and $environment.follows (not (has $environment.follows $daemon.environments)) -}}
      {{- fail (printf "daemons.%s: `%s` follows `%s`, which the same daemon must run" $name $key $environment.follows) -}}
    {{- end -}}
    {{- if $limit -}}
      {{- if $environment.limit }}{{ fail (printf "daemons.%s: `%s` has a `limit` already" $name $key) }}{{ end -}}
      {{- $_ := set $environment "limit" $limit -}}
      {{- with $environment.commit_status -}}
        {{- $_ := set . "name" (printf "%s/%s" (.name | default (printf "moorline/%s" $key)) $name) -}}
      {{- end -}}
    {{- end -}}
    {{- $_ := set $environments $key $environment -}}
  {{- end -}}
  {{- $config := dict "state_dir" "/var/lib/moorline" "listen" "0.0.0.0:9470" "environments" $environments -}}
  {{- if $.Values.apiToken.secret }}{{ $_ := set $config "api_token_file" "/run/moorline-api/token" }}{{ end -}}
  {{- with $daemon.publicUrl | default $.Values.publicUrl }}{{ $_ := set $config "public_url" . }}{{ end -}}
  {{- $fullName := printf "%s-%s" (include "moorline.name" $) $name | trimSuffix "-" -}}
  {{- $_ := set $result $fullName (dict "config" $config "resources" ($daemon.resources | default $.Values.resources)) -}}
{{- end -}}
{{- range $key, $_ := $all -}}
  {{- if not (hasKey $limits $key) }}{{ fail (printf "no entry of `daemons` runs the environment `%s`" $key) }}{{ end -}}
{{- end -}}
{{- toYaml $result -}}
{{- end }}

{{/* What its containers share. */}}
{{- define "moorline.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
