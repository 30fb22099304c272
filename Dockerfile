# docker build -t forechart .
# docker run -p 3000:3000 -v forechart-data:/data -v "$PWD/config.json:/etc/forechart/config.json:ro" forechart
#
# The config must name `clients`: without them the server listens only on loopback, which a published port cannot reach.
# For an NVIDIA GPU, build with `--target gpu` and run with `--gpus all`: see docs/devices.md.

FROM node:22-bookworm-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/build-web.js scripts/
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts
# The WebAssembly fallback and other systems' binaries are of no use in an image.
RUN rm -r node_modules/onnxruntime-web node_modules/onnxruntime-node/bin/*/darwin node_modules/onnxruntime-node/bin/*/win32

FROM node:22-bookworm-slim AS app
WORKDIR /opt/forechart
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
COPY package.json LICENSE NOTICE ./
COPY cds-services cds-services
COPY mappings mappings
COPY models models
COPY fhir-fixtures fhir-fixtures

FROM nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04 AS gpu
COPY --from=app /usr/local/bin/node /usr/local/bin/
COPY --from=app /opt/forechart /opt/forechart
WORKDIR /opt/forechart
# Downloads ONNX Runtime's CUDA provider, and fails if that needs another version of CUDA than this image has.
RUN ONNXRUNTIME_NODE_INSTALL=true node node_modules/onnxruntime-node/script/install.js \
  && ldd node_modules/onnxruntime-node/bin/*/linux/x64/libonnxruntime_providers_cuda.so > /tmp/needed \
  && ! grep -E 'lib(cudart|cublas).*not found' /tmp/needed
ENV NODE_ENV=production
RUN install -d -m 700 -o 1000 -g 1000 /data
VOLUME /data
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:3000/healthz').then((response) => process.exit(response.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/opt/forechart/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0", "--port", "3000", "--data-dir", "/data", "--config", "/etc/forechart/config.json"]

# Last, so that it is the default target.
FROM app AS cpu
ENV NODE_ENV=production
RUN install -d -m 700 -o 1000 -g 1000 /data
VOLUME /data
# The base image's `node` user, by number so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:3000/healthz').then((response) => process.exit(response.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/opt/forechart/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0", "--port", "3000", "--data-dir", "/data", "--config", "/etc/forechart/config.json"]
