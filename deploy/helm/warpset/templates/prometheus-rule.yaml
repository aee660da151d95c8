{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $settings := . }}
{{- $job := printf "job=%q" (include "warpset.job" $) }}
{{- $group := first ($.Files.Get "files/alerts.yaml" | replace `job="warpset"` $job | fromYaml).groups }}
{{- $servers := ternary $.Values.autoscaling.minReplicas $.Values.replicas $.Values.autoscaling.enabled }}
{{- $thresholds := mergeOverwrite (dict "WarpsetServersMissing" (int $servers)) .thresholds }}
{{- $names := list }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
  {{- $names = append $names $rule.alert }}
  {{- if hasKey $thresholds $rule.alert }}
    {{- $_ := set $rule "expr" (regexReplaceAllLiteral `[0-9.]+$` $rule.expr (get $thresholds $rule.alert | toString)) }}
  {{- end }}
  {{- with $settings.runbookUrl }}
    {{- $_ := set $rule.annotations "runbook_url" (print . "#" (lower $rule.alert)) }}
  {{- end }}
  {{- /* Alertmanager routes by namespace, which an aggregate would lack. */}}
  {{- $_ := set $rule.labels "namespace" $.Release.Namespace }}
  {{- if not (has $rule.alert $settings.disabled) }}
    {{- $rules = append $rules $rule }}
  {{- end }}
{{- end }}
{{- range concat (keys $thresholds) .disabled }}
  {{- if not (has . $names) }}
    {{- fail (printf "prometheusRule names %s, which is none of the alerts: %s" . (join ", " $names)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "warpset.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
