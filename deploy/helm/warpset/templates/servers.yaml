{{- include "warpset.checkValues" . -}}
apiVersion: apps/v1
kind: {{ ternary "Deployment" "StatefulSet" .Values.stateless }}
metadata:
  {{- include "warpset.metadata" (list . "" dict) | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "warpset.serverLabels" . | nindent 6 }}
  {{- if .Values.stateless }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      # Where no card is spare, a new pod can start only once an old one has gone.
      maxUnavailable: {{ ternary 1 0 (eq .Values.backend "cuda") }}
  {{- else }}
  serviceName: {{ include "warpset.name" . }}
  podManagementPolicy: Parallel
  {{- end }}
  template:
    {{- include "warpset.serverPod" . | nindent 4 }}
  {{- if include "warpset.durable" . }}
  # This can never change, so it carries no version label.
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
