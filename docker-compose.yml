# PGSPARKD_PASSWORD=... docker compose up
# Set TABLES to serve another folder than the example shop.
services:
  pgsparkd:
    build: .
    environment:
      PGSPARKD_PASSWORD: ${PGSPARKD_PASSWORD:?set it to a password for the role postgres}
    ports:
      - "127.0.0.1:5432:5432"
    volumes:
      - type: bind
        source: ${TABLES:-./examples/shop}
        target: /tables
        read_only: true
      - data:/data
volumes:
  data:
