# Built from deploy/Dockerfile, and pushed to a registry of yours.
image: riffle
imagePullSecrets: []
# Each has one GPU, and its own tensors.
replicas: 1

# A secret with tls.crt and tls.key. The certificate must cover the pods' names.
tlsSecret: riffle-tls
# A secret with `tokens`, a secret with the `ca.crt` of clients' certificates, or both.
tokensSecret: riffle-tokens
clientCaSecret: ""
# Allows the secrets to be left out, where a service mesh does their job.
insecure: false

drainSeconds: 25
# More flags for riffle-server.
args: []
resources:
  requests: { cpu: "4", memory: 4Gi }
nodeSelector: {}
tolerations: []
runtimeClassName: ""
