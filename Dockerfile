# Both bases need Node 24 on PATH and the same C library; the first also needs npm and a shell.
ARG BUILD_IMAGE=node:24-slim
ARG RUNTIME_IMAGE=node:24-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --prefer-offline --no-audit --no-fund
COPY . .
RUN npm run build && node scripts/image-files.mjs /app

FROM ${RUNTIME_IMAGE}
COPY --from=build /app /app
# Numeric, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV NODE_ENV=production
EXPOSE 10250 8080
# A smaller young generation cuts peak memory by a third at no cost in speed.
ENTRYPOINT ["node", "--max-semi-space-size=8", "/app/dist/usher.js"]
CMD ["serve", "--listen=:10250", "--health-listen=:8080"]
