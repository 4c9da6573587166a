#include "output/out.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* What a pipe holds, so that a write need not wait for its reader half way. */
#define WRITE_BYTES 65536
#define DECIMAL_DIGITS_MAX 20

static void write_all(struct out *out, struct out *text)
{
	if (!text->used)
		return;
	if (out->before_writing)
		out->before_writing(out);
	out->before_writing = NULL;
	for (size_t done = 0; done < text->used && !out->errnum;) {
		ssize_t written = write(out->fd, text->bytes + done, text->used - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = out->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			out->errnum = errno;
	}
	text->used = 0;
}

void out_flush(struct out *out)
{
	if (out->fd != OUT_MEMORY)
		write_all(out, out);
}

void out_pass_on(struct out *out, struct out *text)
{
	write_all(out, out);
	write_all(out, text);
}

void out_deinit(struct out *out)
{
	out_flush(out);
	free(out->bytes);
	out->bytes = NULL;
	out->used = out->capacity = 0;
}

enum status out_close(struct out *out)
{
	out_deinit(out);
	if (!out->errnum || out->errnum == EPIPE)
		return STATUS_DONE;
	return complain(STATUS_FAILED, "cannot write the output: %s", strerror(out->errnum));
}

void out_make_room(struct out *out, size_t size_bytes)
{
	size_t wanted;

	out_flush(out);
	if (out->capacity - out->used > size_bytes)
		return;
	wanted = 2 * (out->used + size_bytes + 1);
	out->capacity = wanted > WRITE_BYTES ? wanted : WRITE_BYTES;
	out->bytes = resize(out->bytes, out->capacity, 1);
}

const char *out_take(struct out *out)
{
	out_char(out, '\0');
	out->used = 0;
	return out->bytes;
}

void out_format(struct out *out, const char *format, ...)
{
	for (size_t room = 128;;) {
		char *at = out_room(out, room);
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(at, room, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			out->used += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void out_spaces(struct out *out, size_t count)
{
	memset(out_room(out, count), ' ', count);
	out->used += count;
}

static void out_digits(struct out *out, uint64_t value, unsigned least_digits)
{
	char digits[DECIMAL_DIGITS_MAX];
	size_t count = 0;

	for (; value || count < least_digits; value /= 10)
		digits[sizeof(digits) - ++count] = (char)('0' + value % 10);
	out_bytes(out, digits + sizeof(digits) - count, count);
}

void out_decimal(struct out *out, uint64_t value)
{
	out_digits(out, value, 1);
}

void out_grouped(struct out *out, uint64_t value)
{
	uint64_t unit = 1;

	while (value / unit >= 1000)
		unit *= 1000;
	out_decimal(out, value / unit);
	for (unit /= 1000; unit; unit /= 1000) {
		out_char(out, ',');
		out_digits(out, value / unit % 1000, 3);
	}
}

void out_fixed(struct out *out, double value, unsigned decimals)
{
	uint64_t unit = 1, scaled;
	double rounded;

	for (unsigned i = 0; i < decimals; i++)
		unit *= 10;
	rounded = value * (double)unit + 0.5;
	scaled = rounded < (double)INT64_MAX ? (uint64_t)rounded : INT64_MAX;
	out_decimal(out, scaled / unit);
	out_char(out, '.');
	out_digits(out, scaled % unit, decimals);
}

void out_size(struct out *out, uint64_t size_bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB" };
	size_t unit = 0;

	while (unit + 1 < COUNT_OF(units) && size_bytes >> (10 * (unit + 1)))
		unit++;
	if (unit)
		out_fixed(out, (double)size_bytes / (double)(1ULL << (10 * unit)), 1);
	else
		out_decimal(out, size_bytes);
	out_text(out, units[unit]);
}

void out_address(struct out *out, uint64_t value)
{
	out_text(out, "0x");
	out_advance(out, put_hex(out_room(out, 16), value));
}

void out_seconds(struct out *out, uint64_t time_ns)
{
	out_decimal(out, time_ns / 1000000000);
	out_format(out, ".%09u", (unsigned)(time_ns % 1000000000));
}
