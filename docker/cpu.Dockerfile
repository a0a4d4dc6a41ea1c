# docker build -f docker/cpu.Dockerfile -t sparring:cpu .
FROM python:3.11.13-slim-bookworm

# Debian keeps only each package's newest version, so a pin would break the build. KubeRay's probes call wget.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap g++ libnuma1 procps wget \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRA=train
RUN --mount=type=bind,target=/source UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 /source/docker/install /opt/sparring "$EXTRA"

# KubeRay starts a login shell, which sets PATH anew. HOME and /work are open to any user that a cluster imposes.
RUN groupadd --gid 1000 sparring \
    && useradd --uid 1000 --gid 1000 --create-home --shell /bin/bash sparring \
    && mkdir -p /work /home/sparring/.cache \
    && chown 1000:1000 /work /home/sparring/.cache \
    && chmod 1777 /work /home/sparring /home/sparring/.cache \
    && echo "export PATH=/opt/sparring/bin:$PATH" >/etc/profile.d/sparring.sh
ENV PATH=/opt/sparring/bin:$PATH HOME=/home/sparring USER=sparring LANG=C.UTF-8 PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /work
CMD ["sparring", "doctor"]
