/*
 * The plugin that runs inside qemu-aarch64. It reports what happens and judges
 * nothing. Its callbacks have no context, so unlike the library it has globals.
 */
#ifndef EMULATE_PLUGIN_PLUGIN_H
#define EMULATE_PLUGIN_PLUGIN_H

#include "emulate/plugin/channel.h"

#define HANDLER_HINTS 16384

struct guest_thread {
	/* NULL until its first block. */
	struct ring *ring;
	/* The ring has room until this many words are written. */
	uint32_t room_until;
	uint32_t queue_seen;
	int32_t pid, tid;
	uint32_t fork_count;
	/* The index of the last instruction whose access was noted, and the ring's length then. */
	uint32_t access_index, access_written;
	/* Of the system call in progress. */
	uint64_t args[6];
	/* If it may wait: when it began, and how often the thread had given up the host's CPU. */
	uint64_t call_ns;
	long sleep_count;
	/* Where the emulator keeps x0 to x30, sp and pc; NULL if not yet known. */
	const uint64_t *registers;
	unsigned register_searches;
	/* The signal frame last reported, and the address in it. */
	uint64_t frame, frame_return;
};

extern struct channel *channel;
/* Add this to a guest's address to get ours. */
extern uintptr_t guest_base;
extern __thread __attribute__((tls_model("initial-exec"))) struct guest_thread self;
/* Set where a signal handler may begin, by handler_hint() of its address. */
extern bool handler_hints[HANDLER_HINTS];

static inline unsigned handler_hint(uint64_t address)
{
	return (address >> 2) % HANDLER_HINTS;
}

static inline void *from_guest(uint64_t address)
{
	return (void *)(guest_base + address); /* NOLINT(performance-no-int-to-ptr) */
}

/* send.c */
bool channel_attach(const char *path);
/* Gives the calling thread a ring, and announces it with @message and its payload. */
void thread_begin(struct message message, const void *payload);
/* Waits until the ring has room for a word and every kind of note. */
void ring_make_room(void);
void ring_put(uint32_t word);
void ring_note(enum ring_word kind, uint64_t value);
/* Sends as the calling thread. */
void send_message(struct message message, const void *payload);

/* peek.c: reading memory that may not be there. */
bool peek(const void *address, void *to, size_t size_bytes);

/* registers.c */
#define LINK_REGISTER 30
#define STACK_POINTER 31
#define PROGRAM_COUNTER 32
/* Called at each system call. */
void registers_find(uint64_t syscall_number);
/* From a block's callback: sets x0 and those two, at least. False if they cannot be read. */
bool registers_read(uint64_t x[static 32]);

/* signals.c */
void signals_note_action(uint64_t signal, uint64_t action_address);
/* Whether the block now starting is a handler just entered; if so, what it interrupted. */
bool signals_entered_handler(uint32_t address_low, uint64_t *ret);

/* mappings.c */
void mappings_send_initial(uint64_t entry_address);
void mappings_send_change(int64_t syscall_number, uint64_t result);
void mappings_send_page(uint64_t address);

/* waits.c: called on both sides of every system call. */
void waits_begin(int64_t syscall_number);
void waits_end(int64_t syscall_number, int64_t result);

/* death.c: false when memory runs out. */
bool death_watch(uint64_t plugin);

/* exec.c: returns only if the emulator is to handle the call itself. */
void exec_under_emulator(void);

#endif
