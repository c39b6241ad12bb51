# docker build -t moorline .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# The system's OpenSSL gets security updates with the base image.
RUN cargo build --locked --release --package moorline --no-default-features

FROM debian:bookworm-slim
# ssh is for ProxyCommand, gpgv for signed commits, and tini reaps what lookups and scripts leave behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates gpgv libssl3 openssh-client tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 moorline \
    && useradd --uid 65532 --gid 65532 --home-dir /var/lib/moorline moorline \
    && install -d -o moorline -g moorline -m 700 /var/lib/moorline
COPY --from=build /src/target/release/moorline /usr/bin/moorline
USER 65532:65532
WORKDIR /var/lib/moorline
VOLUME /var/lib/moorline
EXPOSE 9470
ENTRYPOINT ["tini", "--", "moorline"]
CMD ["run"]
