#include "replay/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define CTRL_C 3
#define ESCAPE '}'

void connection_deinit(struct connection *connection)
{
	vec_deinit(&connection->sent);
}

int hex_value(int character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 0x20;
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

/* Waits for input if there is none. Any failure to read is the end. */
static bool has_input(struct connection *connection)
{
	while (!connection->is_closed && connection->input_start == connection->input_end) {
		ssize_t count =
			read(connection->input_fd, connection->input, sizeof(connection->input));

		connection->input_start = 0;
		connection->input_end = count > 0 ? (size_t)count : 0;
		connection->is_closed = !count || (count < 0 && errno != EINTR);
	}
	return !connection->is_closed;
}

/* -1 at the end. */
static int next_byte(struct connection *connection)
{
	return has_input(connection) ? connection->input[connection->input_start++] : -1;
}

static struct sl_error *put(struct connection *connection, const uint8_t *bytes, size_t size_bytes)
{
	while (size_bytes && !connection->is_closed) {
		ssize_t count = write(connection->output_fd, bytes, size_bytes);

		if (count >= 0) {
			bytes += count;
			size_bytes -= (size_t)count;
		} else if (errno == EPIPE || errno == ECONNRESET) {
			connection->is_closed = true;
		} else if (errno != EINTR) {
			return error_system(errno, "cannot write to gdb");
		}
	}
	return NULL;
}

struct sl_error *connection_send(struct connection *connection, const void *bytes,
				 size_t size_bytes)
{
	byte_list *sent = &connection->sent;
	uint8_t sum = 0;

	sent->count = 0;
	if (!vec_reserve(sent, 2 * size_bytes + sizeof("$#00")))
		return error_no_memory();
	sent->items[sent->count++] = '$';
	for (size_t i = 0; i < size_bytes; i++) {
		uint8_t byte = ((const uint8_t *)bytes)[i];

		if (byte == '$' || byte == '#' || byte == '*' || byte == ESCAPE) {
			sum += sent->items[sent->count++] = ESCAPE;
			byte ^= 0x20;
		}
		sum += sent->items[sent->count++] = byte;
	}
	sent->count += (size_t)snprintf((char *)sent->items + sent->count, 4, "#%02x", sum);
	return put(connection, sent->items, sent->count);
}

/* From after its '$'. Returns whether its checksum is right. */
static bool read_packet(struct connection *connection, size_t *length_ret)
{
	size_t length = 0;
	uint8_t sum = 0;
	int byte, high;

	while ((byte = next_byte(connection)) >= 0 && byte != '#') {
		if (length < PACKET_MAX_BYTES)
			connection->packet[length] = (char)byte;
		/* The one before was cut short. */
		length = byte == '$' ? 0 : length + 1;
		sum = byte == '$' ? 0 : sum + byte;
	}
	connection->packet[MIN(length, PACKET_MAX_BYTES)] = '\0';
	*length_ret = length;
	high = hex_value(next_byte(connection));
	return hex_value(next_byte(connection)) == sum % 16 && high == sum / 16;
}

struct sl_error *connection_receive(struct connection *connection)
{
	struct sl_error *error = NULL;
	int byte;

	while (!error && (byte = next_byte(connection)) >= 0) {
		size_t length;
		bool is_whole;

		if (byte == '-' && !connection->skips_acks)
			error = put(connection, connection->sent.items, connection->sent.count);
		if (byte != '$')
			continue;
		is_whole = read_packet(connection, &length);
		if (!connection->skips_acks)
			error = put(connection, (const uint8_t *)(is_whole ? "+" : "-"), 1);
		if (is_whole && length <= PACKET_MAX_BYTES)
			break;
		if (!error && (is_whole || connection->skips_acks))
			error = connection_send(connection, "E01", 3);
	}
	return error;
}

bool connection_is_interrupted(struct connection *connection)
{
	struct pollfd waiting = { .fd = connection->input_fd, .events = POLLIN };

	if (connection->input_start == connection->input_end &&
	    (poll(&waiting, 1, 0) <= 0 || !(waiting.revents & POLLIN) || !has_input(connection)))
		return connection->is_closed;
	if (connection->input[connection->input_start] != CTRL_C)
		return false;
	connection->input_start++;
	return true;
}
