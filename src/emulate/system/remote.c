#include "emulate/system/remote.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define POLL_MS 100

static bool receive(struct remote *remote)
{
	struct pollfd waited = { .fd = remote->fd, .events = POLLIN };

	for (uint64_t silent_ms = 0; !(remote->stop_signal && *remote->stop_signal);
	     silent_ms += POLL_MS) {
		ssize_t got = recv(remote->fd, (uint8_t *)remote->words + remote->end_bytes,
				   sizeof(remote->words) - remote->end_bytes, MSG_DONTWAIT);

		if (got > 0) {
			remote->end_bytes += got;
			return true;
		}
		if (!got || (errno != EAGAIN && errno != EINTR) ||
		    (remote->patience_seconds && silent_ms / 1000 >= remote->patience_seconds))
			break;
		poll(&waited, 1, POLL_MS);
	}
	return false;
}

bool remote_wait(struct remote *remote, size_t words)
{
	while (!remote->closed && remote->end_bytes / 4 - remote->next_word < words) {
		remote->end_bytes -= 4 * remote->next_word;
		memmove(remote->words, remote->words + remote->next_word, remote->end_bytes);
		remote->next_word = 0;
		remote->closed = !receive(remote);
	}
	return !remote->closed;
}

const void *remote_note(struct remote *remote, struct link_note *ret)
{
	size_t header_words = sizeof(*ret) / 4;

	if (!remote_wait(remote, header_words))
		return NULL;
	memcpy(ret, remote->words + remote->next_word, sizeof(*ret));
	size_t payload_words = (ret->payload_bytes + 3) / 4;

	if (!remote_wait(remote, header_words + payload_words))
		return NULL;
	remote->next_word += header_words + payload_words;
	return remote->words + remote->next_word - payload_words;
}

static void send_request(struct remote *remote, struct link_request request)
{
	while (!remote->closed && send(remote->fd, &request, sizeof(request), MSG_NOSIGNAL) < 0)
		remote->closed = errno != EINTR;
}

void remote_request(struct remote *remote, enum link_request_kind kind, uint64_t address)
{
	send_request(remote, (struct link_request){ kind, 0, address });
}

bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		uint32_t part_bytes = MIN(size_bytes - done, LINK_PAYLOAD_MAX_BYTES);
		struct link_note note;

		send_request(remote,
			     (struct link_request){ REQUEST_MEMORY, part_bytes, address + done });
		const void *bytes = remote_note(remote, &note);

		if (!bytes || note.payload_bytes != part_bytes) {
			memset(to, 0, size_bytes);
			return false;
		}
		memcpy((uint8_t *)to + done, bytes, part_bytes);
		done += part_bytes;
	}
	return true;
}

uint64_t remote_u64(struct remote *remote, uint64_t address)
{
	uint64_t value = 0;

	remote_read(remote, address, &value, sizeof(value));
	return value;
}

int32_t remote_s32(struct remote *remote, uint64_t address)
{
	int32_t value = 0;

	remote_read(remote, address, &value, sizeof(value));
	return value;
}

void remote_text(struct remote *remote, uint64_t address, char *to, size_t size_bytes)
{
	/* It may end with its page, before one that is not mapped. */
	size_t first_bytes = MIN(size_bytes, LINK_PAGE_BYTES - address % LINK_PAGE_BYTES);

	remote_read(remote, address, to, first_bytes);
	if (!memchr(to, '\0', first_bytes))
		remote_read(remote, address + first_bytes, to + first_bytes,
			    size_bytes - first_bytes);
	to[size_bytes - 1] = '\0';
}
