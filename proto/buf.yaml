version: v2
lint:
  use:
    - STANDARD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
  ignore:
    - grpc # Its names are not ours to choose.
breaking:
  use:
    - WIRE_JSON
