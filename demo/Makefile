CFLAGS = -O2 -Wall

server: server.c
	$(CC) $(CFLAGS) -o $@ $<
