# docker build -t localhost/cohortd:0.1.0 .

ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
# First and alone, so that a change to the code does not install the compiler again.
COPY hack/deps.sh hack/
RUN hack/deps.sh build image
COPY . .
RUN make -j"$(nproc)" build/cohortd CFLAGS=-O2 CPPFLAGS=-D_FORTIFY_SOURCE=2 LDFLAGS=-s \
    && hack/image_root.sh /image build/cohortd

# No shell and no package manager: only the program, its libraries and the CA certificates.
FROM scratch
COPY --from=build /image /
LABEL org.opencontainers.image.title=cohortd \
      org.opencontainers.image.description="A Kubernetes controller for Kueue-style quotas" \
      org.opencontainers.image.licenses=Apache-2.0
USER 65532:65532
ENTRYPOINT ["/usr/bin/cohortd"]
