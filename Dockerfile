# Two images of one program:
#   docker build -t cozy-apiserver .                            for the Helm chart
#   docker build -t cozy-apiserver:drop-in --target drop-in .   for Cozystack's own Deployment

# The program and its dependencies are plain JavaScript, so one native build serves every architecture.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
# The package's own `prepare` script would build, before the sources are here.
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build
# The source maps and the build's own record serve only a checkout.
RUN find dist -name '*.map' -delete && rm dist/.inputs
RUN npm prune --omit=dev --omit=optional --ignore-scripts

FROM gcr.io/distroless/nodejs24-debian13 AS runtime
WORKDIR /app
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/dist dist
ENV NODE_ENV=production
# With no certificate given, the self-signed one stays in memory: the server writes no file.
ENV COZY_APISERVER_CERT_DIR=""
ENTRYPOINT ["/nodejs/bin/node", "/app/dist/cmd/main.js"]

# Cozystack's Deployment passes only the two TLS flags, expects port 443, and mounts a key that root alone can read.
FROM runtime AS drop-in
USER 0:0
EXPOSE 443

# Last, so that it is the default target.
FROM runtime AS server
ENV COZY_APISERVER_SECURE_PORT=8443
USER 65532:65532
EXPOSE 8443
