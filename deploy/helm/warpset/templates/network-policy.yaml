{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "warpset.metadata" (list . "" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "warpset.serverLabels" . | nindent 6 }}
  # A server opens no connections. Probes need no rule: a pod's own node may always reach it.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 50051}]
      from:
        - podSelector:
            matchLabels:
              {{- include "warpset.releaseLabels" . | nindent 14 }}
              app.kubernetes.io/component: test
        {{- range .Values.networkPolicy.clients }}
        - {{ toJson . }}
        {{- end }}
    {{- /* A rule with no peers would let in everyone. */}}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 9464}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
