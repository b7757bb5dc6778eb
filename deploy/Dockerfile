# From the repository's root: docker build -f deploy/Dockerfile --target gpu -t riffle .
# The target `cpu` is the same without CUDA.

FROM mambaorg/micromamba:2.3.2 AS micromamba

FROM debian:12-slim AS tools
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY deploy/install-tools.sh /src/deploy/
RUN /src/deploy/install-tools.sh

FROM tools AS build-cpu
COPY . /src
RUN /src/deploy/build.sh

FROM tools AS build-gpu
# Apart, since nvcc needs an older GCC.
RUN micromamba create -y -p /opt/cuda -c conda-forge cuda-nvcc=13.0 cuda-cudart-static=13.0
COPY . /src
# Machine code for Turing to Blackwell, and PTX for whatever comes later.
ARG ARCHITECTURES="75-real;80-real;90-real;100-real;120"
RUN /src/deploy/build.sh "$ARCHITECTURES"

FROM debian:12-slim AS runtime
RUN install -d -o 10001 -g 10001 /run/riffle
USER 10001:10001
ENV PATH=/opt/riffle/bin:/usr/bin:/bin
ENV RIFFLE_LISTEN=0.0.0.0:7433,unix:/run/riffle/riffle.sock
ENV RIFFLE_LOG_FORMAT=json
EXPOSE 7433
HEALTHCHECK --start-period=2m CMD ["riffle", "health", "--server", "unix:/run/riffle/riffle.sock", "--timeout", "5"]
ENTRYPOINT ["riffle-server"]

FROM runtime AS cpu
COPY --from=build-cpu /opt/riffle /opt/riffle
ENV RIFFLE_DEVICE=cpu

# CUDA's runtime is linked in, and NVIDIA's container toolkit brings the driver.
FROM runtime AS gpu
COPY --from=build-gpu /opt/riffle /opt/riffle
ENV RIFFLE_DEVICE=cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
