/* The recorder's end of the link to the plugin. */
#ifndef EMULATE_SYSTEM_REMOTE_H
#define EMULATE_SYSTEM_REMOTE_H

#include <signal.h>

#include "emulate/plugin/link.h"

#define REMOTE_BUFFER_WORDS (1U << 16)

struct remote {
	int fd;
	/* Waiting ends when a signal is stored here, or after this much silence unless it is 0. */
	const volatile sig_atomic_t *stop_signal;
	unsigned patience_seconds;
	/* Nothing more will come. */
	bool closed;
	/* The unread part of @words. */
	size_t next_word, end_bytes;
	uint32_t words[REMOTE_BUFFER_WORDS];
};

/* Waits until so many words are unread. False if they will never be. */
bool remote_wait(struct remote *remote, size_t words);
/* Reads the note that is next, and returns its payload, valid until the next call; or NULL. */
const void *remote_note(struct remote *remote, struct link_note *ret);

/* The rest is for while the guest is stopped. What cannot be read is zeros. */
void remote_request(struct remote *remote, enum link_request_kind kind, uint64_t address);
bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size_bytes);
uint64_t remote_u64(struct remote *remote, uint64_t address);
int32_t remote_s32(struct remote *remote, uint64_t address);
/* A string, cut to fit. */
void remote_text(struct remote *remote, uint64_t address, char *to, size_t size_bytes);

#endif
