# One image for the head and the workers. From the repository's root:
#     docker build -f deploy/Dockerfile -t qarena .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
# KubeRay submits jobs and scales through the parts of Ray that `default` adds.
RUN python -m venv /opt/qarena \
 && /opt/qarena/bin/pip install --no-cache-dir --constraint constraints.txt ".[s3]" "ray[default]"

FROM python:3.11-slim-bookworm
# KubeRay's health probes call wget.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends tini wget \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/qarena /opt/qarena
# Without ray_bootstrap_config.yaml a Ray head asks cloud metadata addresses who hosts it, even with statistics off.
# KubeRay starts Ray in a login shell, which resets PATH.
RUN useradd --create-home --uid 1000 qarena \
 && install --directory --owner qarena --group qarena /runs \
 && echo '{}' > /home/qarena/ray_bootstrap_config.yaml \
 && ln -s /opt/qarena/bin/qarena /opt/qarena/bin/ray /usr/local/bin/ \
 && echo 'PATH=/opt/qarena/bin:$PATH' > /etc/profile.d/qarena.sh
ENV PATH=/opt/qarena/bin:$PATH \
    QARENA_RUNS=/runs \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
USER 1000:1000
WORKDIR /home/qarena
ENTRYPOINT ["tini", "--"]
CMD ["qarena", "--help"]
