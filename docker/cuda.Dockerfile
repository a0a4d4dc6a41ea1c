# docker build -f docker/cuda.Dockerfile -t sparring:cuda .
# The CUDA of PyTorch's wheel, with its compiler: both engines build kernels when they start.
FROM nvidia/cuda:13.0.2-devel-ubuntu24.04

# Ubuntu keeps only each package's newest version, so a pin would break the build. KubeRay's probes call wget.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates g++ ibverbs-providers libnuma1 procps python3-dev python3-venv wget \
    && rm -rf /var/lib/apt/lists/*

# Or vllm.
ARG EXTRA=sglang
RUN --mount=type=bind,target=/source UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 /source/docker/install /opt/sparring "$EXTRA"

# KubeRay starts a login shell, which sets PATH anew. HOME and /work are open to any user that a cluster imposes.
RUN userdel --remove ubuntu \
    && groupadd --gid 1000 sparring \
    && useradd --uid 1000 --gid 1000 --create-home --shell /bin/bash sparring \
    && mkdir -p /work /home/sparring/.cache \
    && chown 1000:1000 /work /home/sparring/.cache \
    && chmod 1777 /work /home/sparring /home/sparring/.cache \
    && echo "export PATH=/opt/sparring/bin:$PATH" >/etc/profile.d/sparring.sh
ENV PATH=/opt/sparring/bin:$PATH HOME=/home/sparring USER=sparring LANG=C.UTF-8 PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /work
# The base image has one.
ENTRYPOINT []
CMD ["sparring", "doctor"]
