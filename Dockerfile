# The HTTP service without TensorFlow; see docs/http_service.md.
#   docker build --tag=deeplab-matting .
#   docker run --read-only --publish=127.0.0.1:8000:8000 deeplab-matting

# Converting the segmenters takes the full install.
FROM python:3.11-slim AS full
ENV PIP_NO_CACHE_DIR=1
COPY . /source
RUN pip wheel --no-deps --wheel-dir=/build /source
RUN pip install /build/*.whl
RUN python /source/tools/runtime_requirements.py > /build/requirements.txt
RUN deeplab-matting download --weights_dir=/downloads \
 && mkdir /weights && mv /downloads/litert-* /weights && chmod -R a+rX /weights

FROM python:3.11-slim
ENV PIP_NO_CACHE_DIR=1 DEEPLAB_MATTING_WEIGHTS=/opt/weights NUMBA_CACHE_DIR=/opt/kernels
RUN --mount=from=full,source=/build,target=/build \
    pip install --requirement=/build/requirements.txt && pip install --no-deps /build/*.whl
COPY --from=full /weights /opt/weights
# Compiles the kernels while the disk can be written, and fails if the small install cannot work.
RUN deeplab-matting demo --output_dir=/tmp/demo \
 && deeplab-matting cutout --image=/tmp/demo/photo.png --output=/tmp/demo/found.png \
 && rm -r /tmp/demo && chmod -R a+rX /opt/kernels
USER 65534:65534
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["deeplab-matting", "serve", "--host=0.0.0.0"]
