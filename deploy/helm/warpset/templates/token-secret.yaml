{{- /*
A hook, rendered only while the Secret is missing, and so no part of the release. Helm then never
touches it again: an upgrade keeps an operator's edits, and a rollback can't bring back a token that
was revoked.
*/ -}}
{{- if and .Values.tokens.enabled (not .Values.tokens.existingSecret) }}
{{- if not (lookup "v1" "Secret" .Release.Namespace (include "warpset.tokenSecret" .)) }}
{{- $token := randAlphaNum 48 }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "warpset.metadata" (list . "-tokens" dict) | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  token: {{ b64enc $token }}
  tokens: {{ printf "%s label=admin\n" $token | b64enc }}
{{- end }}
{{- end }}
