apiVersion: v2
name: riffle
description: A shared GPU for sort, top-k, quantiles, unique, sampling and quantized math
version: 0.0.0  # Package it with --version "$(cat VERSION)".
