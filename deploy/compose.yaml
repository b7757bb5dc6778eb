# Put tls.crt, tls.key and tokens in deploy/secrets, readable by user 10001. Then: docker compose up
services:
  riffle:
    image: riffle
    build: { context: .., dockerfile: deploy/Dockerfile, target: gpu }
    command:
      - --device=cuda
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
      - --tokens-file=/run/secrets/tokens
      - --metrics-listen=0.0.0.0:9433
    secrets: [tls.crt, tls.key, tokens]
    ports: ["7433:7433", "127.0.0.1:9433:9433"]
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    tmpfs: ["/run/riffle:uid=10001,gid=10001"]
    cap_drop: [ALL]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

secrets:
  tls.crt: { file: secrets/tls.crt }
  tls.key: { file: secrets/tls.key }
  tokens: { file: secrets/tokens }
