FROM node:24.19.0-bookworm-slim AS build
WORKDIR /app/almanac
COPY almanac/package.json almanac/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
# Teradata licenses its driver to its customers. To install it: --build-arg TERADATA_DRIVER=<version of teradatasql>
ARG TERADATA_DRIVER=
RUN if [ -n "$TERADATA_DRIVER" ]; then npm install --no-save --no-audit --no-fund "teradatasql@$TERADATA_DRIVER"; fi

FROM node:24.19.0-bookworm-slim
COPY --from=build /app/almanac/node_modules/ /app/almanac/node_modules/
COPY almanac/ /app/almanac/
COPY config/ /app/config/
# Beside /tmp, this is the only folder that is written to.
COPY --chown=1000:1000 data/ /app/data/
VOLUME /app/data
WORKDIR /app/data
ENV NODE_ENV=production
ENV ALMANAC_CONFIG=/app/config/almanac.json
ENV ALMANAC_HOST=0.0.0.0
ENV ALMANAC_PORT=4680
ENV ALMANAC_LOG_FORMAT=json
ENV XDG_CACHE_HOME=/app/config/cache
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 4680
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.ALMANAC_PORT + '/health').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
# No shell stands between, so SIGTERM reaches the server, which lets its requests finish.
ENTRYPOINT ["node", "/app/almanac/bin/almanac.cjs"]
CMD ["serve"]
