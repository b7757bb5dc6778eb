{{- $secured := and .Values.tlsSecret (or .Values.tokensSecret .Values.clientCaSecret) }}
{{- if not (or $secured .Values.insecure) }}
{{- fail "set tlsSecret, with tokensSecret or clientCaSecret; or else insecure" }}
{{- end }}
{{- $secrets := dict "tls" .Values.tlsSecret "tokens" .Values.tokensSecret "client-ca" .Values.clientCaSecret }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: riffle
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels: *labels
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9433" }
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set variables such as RIFFLE_PORT, among the server's own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 5 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: riffle
          image: {{ quote .Values.image }}
          args:
            - --device=cuda
            - --metrics-listen=0.0.0.0:9433
            - --drain-timeout={{ .Values.drainSeconds }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/riffle/tls/tls.crt
            - --tls-key=/etc/riffle/tls/tls.key
            {{- end }}
            {{- if .Values.tokensSecret }}
            - --tokens-file=/etc/riffle/tokens/tokens
            {{- end }}
            {{- if .Values.clientCaSecret }}
            - --tls-client-ca=/etc/riffle/client-ca/ca.crt
            {{- end }}
            {{- if .Values.insecure }}
            - --insecure
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          ports:
            - { name: grpc, containerPort: 7433 }
            - { name: metrics, containerPort: 9433 }
          resources: {{ toJson (merge (dict "limits" (dict "nvidia.com/gpu" 1)) .Values.resources) }}
          # Through the socket, since Kubernetes' own gRPC probe has no TLS.
          startupProbe:
            exec: &health
              command: [riffle, health, --server, "unix:/run/riffle/riffle.sock", --timeout, "4"]
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe: { exec: *health, timeoutSeconds: 5 }
          livenessProbe: { exec: *health, timeoutSeconds: 5, failureThreshold: 6 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: run, mountPath: /run/riffle }
            {{- range $name, $secret := $secrets }}{{ if $secret }}
            - { name: {{ $name }}, mountPath: /etc/riffle/{{ $name }}, readOnly: true }
            {{- end }}{{ end }}
      volumes:
        - { name: run, emptyDir: {} }
        {{- range $name, $secret := $secrets }}{{ if $secret }}
        - { name: {{ $name }}, secret: { secretName: {{ quote $secret }}, defaultMode: 288 } }
        {{- end }}{{ end }}
