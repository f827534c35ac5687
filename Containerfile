# Serves the project in /project. docs/systems.md says how to build and run it.
FROM python:3.12-bookworm AS build
COPY pyproject.toml CMakeLists.txt README.md LICENSE /source/
COPY cpp /source/cpp
COPY src /source/src
RUN python -m venv /opt/metatd \
    && /opt/metatd/bin/pip install --no-cache-dir "/source[serve,report,skos,postgresql,duckdb,pdf]"

FROM python:3.12-slim-bookworm
COPY --from=build /opt/metatd /opt/metatd
RUN useradd --uid 1000 --create-home metatd && install -d -o metatd -g metatd /project
ENV PATH=/opt/metatd/bin:$PATH
USER 1000
VOLUME /project
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client, sys; service = http.client.HTTPConnection('127.0.0.1', 8000); service.request('GET', '/ready'); sys.exit(service.getresponse().status != 200)"]
ENTRYPOINT ["metatd", "open", "/project", "--host", "0.0.0.0", "--port", "8000", "--no-browser"]
