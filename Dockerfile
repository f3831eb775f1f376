# Any image with Go 1.26 or later, a shell and CA certificates can be the builder.
ARG BUILDER=docker.io/library/golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/ekiden-mesos/ekiden/internal/command.version=${VERSION}" -o /out/ekiden ./cmd/ekiden
# The user has a name because tasks run as the scheduler's user unless --mesos_user says otherwise.
RUN mkdir /out/data && echo 'nobody:x:65534:65534::/var/lib/ekiden:/sbin/nologin' > /out/passwd

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/passwd /etc/passwd
COPY --from=build --chown=65534:65534 /out/data /var/lib/ekiden
COPY --from=build /out/ekiden /usr/local/bin/ekiden
USER 65534:65534
WORKDIR /var/lib/ekiden
# Off loopback, Ekiden starts only with MARATHON_HTTP_CREDENTIALS or --insecure_no_auth.
ENV PATH=/usr/local/bin \
    MARATHON_HTTP_ADDRESS=0.0.0.0 \
    MARATHON_DATA_DIR=/var/lib/ekiden
# Without --zk this is the whole state. Mount a named volume here, so that a new container finds it.
VOLUME /var/lib/ekiden
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["/usr/local/bin/ekiden", "ping", "--url", "http://127.0.0.1:8080"]
ENTRYPOINT ["/usr/local/bin/ekiden"]
CMD ["serve"]
