FROM gcc:13-bookworm
ENV CFLAGS="-O2 -fno-omit-frame-pointer"
WORKDIR /src
COPY . .
RUN make
CMD ["/src/server"]
