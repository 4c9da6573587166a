/* The packets of gdb's remote protocol: their frames, checksums and acknowledgements. */
#ifndef REPLAY_CONNECTION_H
#define REPLAY_CONNECTION_H

#include "base/error.h"
#include "replay/symbol_file.h"

#define PACKET_MAX_BYTES 16384

/* Zero all but the first two. */
struct connection {
	int input_fd, output_fd;
	bool skips_acks;
	/* The other side has gone. */
	bool is_closed;
	uint8_t input[4096];
	size_t input_start, input_end;
	/* The last that was received, with a NUL after it. */
	char packet[PACKET_MAX_BYTES + 1];
	/* The last that was sent, in its frame. */
	byte_list sent;
};

void connection_deinit(struct connection *connection);
/*
 * Waits for a packet, unless it leaves the connection closed. One that is damaged is asked for
 * again, and one that is too long is answered with an error.
 */
struct sl_error *connection_receive(struct connection *connection);
/* Escapes what the frame needs to. */
struct sl_error *connection_send(struct connection *connection, const void *bytes,
				 size_t size_bytes);
/* Takes a Ctrl-C that is waiting, if one is. */
bool connection_is_interrupted(struct connection *connection);

/* -1 if it is no hexadecimal digit. */
int hex_value(int character);

#endif
