# From the top of the checkout: docker build -f docker/Dockerfile --target web|worker|gpu-worker .
ARG BASE=python:3.12-slim-bookworm

FROM ${BASE} AS built
COPY . /source
RUN python -m venv /opt/graphtriage \
    && /opt/graphtriage/bin/pip install --no-cache-dir '/source[oidc,s3]'

FROM built AS built-without-engines
RUN /opt/graphtriage/bin/pip uninstall --yes tensorflow keras jax jaxlib libclang

FROM built AS built-with-cuda
RUN /opt/graphtriage/bin/pip install --no-cache-dir '/source[gpu]'

FROM ${BASE} AS base
# libseccomp is for the sandbox. The others are what pygraphviz's wheel links and does not carry.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libseccomp2 \
       libexpat1 libglib2.0-0 libx11-6 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home graphtriage \
    && install --directory --owner graphtriage /data /blobs /jobs
ENV PATH=/opt/graphtriage/bin:$PATH \
    GRAPHTRIAGE_PRODUCTION=1 \
    GRAPHTRIAGE_DATA_DIR=/data \
    GRAPHTRIAGE_BLOBS=/blobs \
    GRAPHTRIAGE_JOB_DIR=/jobs
USER 10001
WORKDIR /data
ENTRYPOINT ["graphtriage"]

FROM base AS web
COPY --from=built-without-engines /opt/graphtriage /opt/graphtriage
EXPOSE 8000
CMD ["web", "--host", "0.0.0.0"]

FROM base AS worker
COPY --from=built /opt/graphtriage /opt/graphtriage
CMD ["worker", "--gpu", "none"]

# CUDA's libraries and ptxas come as wheels. The NVIDIA container toolkit adds the driver.
FROM base AS gpu-worker
COPY --from=built-with-cuda /opt/graphtriage /opt/graphtriage
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin
CMD ["worker", "--cpu", "0", "--no-logs"]
