# The full image has a compiler, for dependencies that have no wheel for this processor.
FROM python:3.11.14-bookworm AS build
ARG EXTRAS=avro,dask,tabnet
WORKDIR /src
COPY pyproject.toml constraints.txt ./
# Dependencies first, so that a change to the code does not fetch PyTorch again.
RUN python -m venv /opt/scrapwatch \
    && pip install --no-cache-dir uv \
    && uv pip install --no-cache --compile-bytecode --python /opt/scrapwatch/bin/python \
        --constraint constraints.txt --requirement pyproject.toml ${EXTRAS:+--extra $EXTRAS}
COPY README.md ./
COPY analysis analysis
COPY scrapwatch scrapwatch
COPY storage storage
COPY stream stream
RUN uv pip install --no-cache --compile-bytecode --python /opt/scrapwatch/bin/python --no-deps .

FROM python:3.11.14-slim-bookworm
# A new volume takes its owner from the folder that it covers.
RUN groupadd --gid 10001 scrapwatch \
    && useradd --uid 10001 --gid 10001 --create-home scrapwatch \
    && install -d -o 10001 -g 10001 -m 0750 /var/lib/scrapwatch /run/scrapwatch
COPY --from=build /opt/scrapwatch /opt/scrapwatch
ENV PATH=/opt/scrapwatch/bin:$PATH
USER 10001:10001
WORKDIR /var/lib/scrapwatch
EXPOSE 9480
ENTRYPOINT ["scrapwatch"]
CMD ["--help"]
