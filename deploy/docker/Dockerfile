# From the checkout's root: docker build -f deploy/docker/Dockerfile -t edged .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/edged/venv \
    && /opt/edged/venv/bin/pip install --no-cache-dir --only-binary :all: '/source[web,gpio,apprise,osdp]'

FROM python:3.13-slim
COPY --from=build /opt/edged/venv /opt/edged/venv
RUN useradd --uid 10001 --user-group --home-dir /var/lib/edged --shell /usr/sbin/nologin edged \
    && install -d -o edged -g edged -m 700 /etc/edged /var/lib/edged
ENV PATH=/opt/edged/venv/bin:$PATH
USER 10001:10001
WORKDIR /var/lib/edged
VOLUME ["/etc/edged", "/var/lib/edged"]
ENTRYPOINT ["edged", "-c", "/etc/edged/edged.toml"]
CMD ["run"]
