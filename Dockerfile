# docker build -t forechart .
# docker run -p 3000:3000 -v forechart-data:/data -v "$PWD/config.json:/etc/forechart/config.json:ro" forechart
#
# The config must name `clients`: without them the server listens only on loopback, which a published port cannot reach.

FROM node:22-bookworm-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
ENV NODE_ENV=production
WORKDIR /opt/forechart
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
COPY package.json LICENSE NOTICE ./
COPY cds-services cds-services
COPY mappings mappings
COPY models models
COPY fhir-fixtures fhir-fixtures
RUN install -d -m 700 -o 1000 -g 1000 /data
VOLUME /data
# The base image's `node` user, by number so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:3000/healthz').then((response) => process.exit(response.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/opt/forechart/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0", "--port", "3000", "--data-dir", "/data", "--config", "/etc/forechart/config.json"]
