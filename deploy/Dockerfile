# Build from the top of the repository: docker build --file deploy/Dockerfile --tag rayident .
FROM python:3.11-slim

# KubeRay's probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /source/
COPY rayident /source/rayident
COPY cli /source/cli
RUN pip install --no-cache-dir '/source[kubernetes]' && rm -rf /source
COPY deploy/ray-node.sh deploy/start-or-resume.sh /usr/local/bin/

# Ray asks three clouds where it is unless it finds this file.
RUN useradd --create-home --uid 1000 rayident && echo '{}' >/home/rayident/ray_bootstrap_config.yaml
USER 1000
WORKDIR /home/rayident
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL="" RAY_ENABLE_UV_RUN_RUNTIME_ENV=0
CMD ["rayident", "--help"]
