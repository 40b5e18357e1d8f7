# An image that runs `loggia gateway`. Build it from the top of the repository:
#
#   docker build --file deploy/Dockerfile --tag loggia .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/loggia

# This image has glibc, the certificate authorities and the time zones, and it has no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/loggia /usr/local/bin/loggia
# A gateway asks every caller for a token, so it is safe to expose.
ENV LOGGIA_LISTEN=0.0.0.0:5644 LOGGIA_EXPOSE=true LOGGIA_DATA_DIR=/home/nonroot/data
# The volume holds the SQLite database. With LOGGIA_DATABASE set, it stays empty.
VOLUME /home/nonroot
EXPOSE 5644
ENTRYPOINT ["/usr/local/bin/loggia"]
CMD ["gateway"]
