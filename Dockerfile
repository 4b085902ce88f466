# docs/deploy.md says how to run it. The base may be any Debian 12 or later.
ARG BASE=debian:bookworm-slim
FROM $BASE

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git libnss-wrapper openssh-client python3-venv ripgrep tesseract-ocr tini \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group hldsearch \
    && install --directory /home/hldsearch/.ssh \
    && install --directory --mode 1777 /data

# The libraries come first, so that a change to the code does not install them again.
COPY requirements.txt /opt/hldsearch/
RUN python3 -m venv /opt/hldsearch \
    && /opt/hldsearch/bin/pip install --no-cache-dir --requirement /opt/hldsearch/requirements.txt

# requirements-dev.txt pins the extras. As a constraint, it installs nothing else.
COPY . /source
RUN /opt/hldsearch/bin/pip install --no-cache-dir --constraint /source/requirements-dev.txt \
        '/source[postgres,opensearch]' \
    && install /source/deploy/ssh /usr/local/bin/ssh \
    && rm -r /source

# Any user may write to the volume, and makes a private data folder in it.
ENV PATH=/opt/hldsearch/bin:$PATH HOME=/home/hldsearch LANG=C.UTF-8 HLD_DATA_DIR=/data/hldsearch
VOLUME /data
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=30m CMD ["python3", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
# tini reaps orphans, and lets SIGTERM end a start that is still cloning.
ENTRYPOINT ["tini", "--", "hldsearch", "serve", "--bind=0.0.0.0:8000"]
