# Headless: it names each server of a StatefulSet, and lets a client spread its calls over a
# stateless pool, where a cluster IP would tie each connection to one pod.
apiVersion: v1
kind: Service
metadata:
  {{- include "warpset.metadata" (list . "" (dict "app.kubernetes.io/component" "server")) | nindent 2 }}
spec:
  clusterIP: None
  # A server that holds arrays keeps its name while it loads them, so no resolver caches its absence.
  publishNotReadyAddresses: {{ not .Values.stateless }}
  selector:
    {{- include "warpset.serverLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
{{- with .Values.externalService }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "warpset.metadata" (list $ "-external" dict) | nindent 2 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .type }}
  {{- with .loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "warpset.serverLabels" $ | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
{{- end }}
{{- end }}
