# From the repository's root:  docker build -f deploy/Dockerfile -t warpset:0.2.0 .

FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
WORKDIR /src
# The toolchain has a layer of its own, so that a change to the source doesn't fetch it again.
COPY dev environment.yml ./
RUN ./dev exec true
COPY . .
ENV WARPSET_CMAKE_ARGS="-DWARPSET_TESTS=OFF -DWARPSET_BENCHMARKS=OFF"
RUN ./dev bundle --all-archs && tar -C /opt -xzf dist/warpset.tar.gz && mkdir /var/lib/warpset

# The CUDA runtime is linked in, the bundle has NVRTC, and the container engine brings the driver.
FROM debian:12-slim
COPY --from=build /opt/warpset /opt/warpset
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
# A new named volume takes this folder's owner.
COPY --from=build --chown=65532:65532 /var/lib/warpset /var/lib/warpset
ENV PATH=/opt/warpset/bin:/usr/sbin:/usr/bin:/sbin:/bin
# NVIDIA_VISIBLE_DEVICES stays unset, or a pod that asks for no card would see all of its node's.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where GKE mounts the driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
ENV WARPSET_LISTEN=[::]:50051 WARPSET_HEALTH_LISTEN=[::]:50052 WARPSET_METRICS_LISTEN=0.0.0.0:9464
USER 65532:65532
EXPOSE 50051 50052 9464
HEALTHCHECK --interval=10s --start-period=5m CMD ["warpset", "health", "--server", "127.0.0.1:50052"]
ENTRYPOINT ["warpset-server"]
