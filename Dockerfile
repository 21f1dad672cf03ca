# The SQL parser is C, so the build needs cgo, and the image the same C library.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /pgsparkd ./cmd/pgsparkd

FROM debian:trixie-slim
COPY --from=build /pgsparkd /usr/local/bin/pgsparkd
RUN mkdir /tables
USER nobody
# The server refuses this address unless it is given PGSPARKD_PASSWORD or PGSPARKD_PASSWORD_FILE.
ENV PGSPARKD_LISTEN=0.0.0.0:5432
EXPOSE 5432
ENTRYPOINT ["pgsparkd"]
CMD ["/tables"]
