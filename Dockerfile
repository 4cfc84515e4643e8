FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN export GOARCH="$TARGETARCH" && make build VERSION="$VERSION" && scripts/licenses.sh >THIRD-PARTY-LICENSES
RUN mkdir -p /empty/weir

# The binary is static. Alpine adds the certificate authorities, and wget for a health check.
FROM alpine:3.22
COPY --from=build /src/bin/weir /usr/local/bin/weir
COPY --from=build /src/LICENSE /src/THIRD-PARTY-LICENSES /usr/share/licenses/weir/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /empty/weir /var/lib/weir
USER 65532:65532
VOLUME /var/lib/weir

# The internal listener, which takes the operator's calls, stays on the container's loopback unless WEIR_INTERNAL moves it.
ENV WEIR_DATA=/var/lib/weir
ENV WEIR_PUBLIC=:7480
EXPOSE 7480

ENTRYPOINT ["weir"]
CMD ["serve"]
