{{- $tls := .Values.tls -}}
# `helm test`: each address must give the right answer, to a client with the release's credentials.
apiVersion: v1
kind: Pod
metadata:
  {{- include "warpset.metadata" (list . "-test" (dict "app.kubernetes.io/component" "test")) | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "warpset.podSettings" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      {{- include "warpset.containerSettings" . | nindent 6 }}
      command:
        - /bin/sh
        - -ec
        - |
          if [ -f /etc/warpset/ca/ca.crt ]; then export WARPSET_TLS_CA=/etc/warpset/ca/ca.crt; fi
          expected=$(printf '3\t1\n7\t2')
          for server in {{ include "warpset.addresses" . }}; do
            echo "$server"
            warpset --server "$server" --timeout 30s info
            answer=$(echo 7 3 7 | warpset --server "$server" --timeout 30s reduce-by-key - --sort --op count)
            if [ "$answer" != "$expected" ]; then echo "wrong answer: $answer"; exit 1; fi
          done
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits: {cpu: 1, memory: 512Mi}
      env:
        {{- if .Values.tokens.enabled }}
        - name: WARPSET_TOKEN
          valueFrom:
            secretKeyRef: {name: {{ include "warpset.tokenSecret" . | quote }}, key: token, optional: true}
        {{- end }}
        {{- if $tls.secretName }}
        - {name: WARPSET_TLS, value: "true"}
        - {name: WARPSET_TLS_SERVER_NAME, value: {{ $tls.test.serverName | default (include "warpset.host" .) | quote }}}
        {{- if $tls.test.clientSecretName }}
        - {name: WARPSET_CLIENT_CERT, value: /etc/warpset/client/tls.crt}
        - {name: WARPSET_CLIENT_KEY, value: /etc/warpset/client/tls.key}
        {{- end }}
        {{- end }}
      {{- if $tls.secretName }}
      volumeMounts:
        - {name: ca, mountPath: /etc/warpset/ca, readOnly: true}
        {{- if $tls.test.clientSecretName }}
        - {name: client, mountPath: /etc/warpset/client, readOnly: true}
        {{- end }}
  volumes:
    - name: ca
      secret:
        secretName: {{ quote $tls.secretName }}
        items: [{key: ca.crt, path: ca.crt}]
        optional: true
    {{- with $tls.test.clientSecretName }}
    - name: client
      secret: {secretName: {{ quote . }}}
    {{- end }}
      {{- end }}
