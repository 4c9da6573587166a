/*
 * The memory that the recorder shares with every emulator process. What the
 * plugin has put there survives the emulator's death.
 *
 * Each thread has a ring of 32-bit words that says what it executed. One queue
 * of messages, for all of them, says what changed: new blocks, mappings, tasks.
 * A thread that finds the queue longer than it last saw notes the length in its
 * ring, which tells the recorder how the two interleave.
 *
 * Both ends come from one build, so the layout has no version.
 */
#ifndef EMULATE_PLUGIN_CHANNEL_H
#define EMULATE_PLUGIN_CHANNEL_H

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"

#define CHANNEL_RINGS 1024
#define RING_WORDS (1U << 17)
#define QUEUE_BYTES (1U << 22)
#define GUEST_PAGE_BYTES 4096U
#define GUEST_PAGE_WORDS (GUEST_PAGE_BYTES / 4)
#define COMM_BYTES 16

/* The arm64 system calls that either end cares about. */
enum guest_syscall {
	GUEST_EXIT = 93,
	GUEST_EXIT_GROUP = 94,
	GUEST_WAITID = 95,
	GUEST_NANOSLEEP = 101,
	GUEST_CLOCK_NANOSLEEP = 115,
	GUEST_SCHED_YIELD = 124,
	GUEST_TKILL = 130,
	GUEST_TGKILL = 131,
	GUEST_SIGACTION = 134,
	GUEST_SIGPROCMASK = 135,
	GUEST_SIGRETURN = 139,
	GUEST_PRCTL = 167,
	GUEST_MUNMAP = 215,
	GUEST_MREMAP = 216,
	GUEST_CLONE = 220,
	GUEST_EXECVE = 221,
	GUEST_MMAP = 222,
	GUEST_MPROTECT = 226,
	GUEST_WAIT4 = 260,
};

/*
 * A word below WORD_FIRST_NOTE says that the block of that number began. Any
 * other is a note, and two more words follow with its 64-bit value.
 */
enum ring_word {
	WORD_FIRST_NOTE = 0x7ffffff0,
	/* What follows happened after the queue reached this length. */
	WORD_QUEUE = WORD_FIRST_NOTE,
	/* The last block began the instruction of this index, and may not have finished it. */
	WORD_STOPPED,
	/* A signal handler is next, and would return to this address. */
	WORD_SIGNAL,
	/* The last block ended in the system call of this number. */
	WORD_SYSCALL,
	/* An instruction of the last block touched memory: see the ACCESS_* fields. */
	WORD_ACCESS,
};

/* From the lowest bit: the address, the instruction's index in its block, and a store. */
#define ACCESS_INDEX_SHIFT 52
#define ACCESS_STORE_SHIFT 63

#define NOTE_WORDS 3

/* How far a ring or the queue has been written and read. The counts wrap. */
struct cursor {
	_Alignas(64) _Atomic uint32_t written;
	_Alignas(64) _Atomic uint32_t read;
	_Atomic uint32_t writer_waits;
};

#define NO_FATAL_ADDRESS (UINT64_MAX - 1)

struct ring {
	struct cursor cursor;
	/* One more than the index of an instruction that may fault, while it runs; else 0. */
	_Alignas(64) _Atomic uint32_t risky;
	_Atomic bool taken;
	/* It is the thread that ended its process, and stood at this address then. */
	_Atomic bool is_fatal;
	_Atomic uint64_t fatal_address;
	_Alignas(64) uint32_t words[RING_WORDS];
};

enum message_kind {
	/* A process starts a program, with one thread on @ring. The payload is its name. */
	MESSAGE_EXEC,
	/* The sender made the process @other in its fork number @serial. Both of them send it. */
	MESSAGE_FORK,
	/* The sender, made by the thread @other, begins on @ring. */
	MESSAGE_THREAD,
	/* The payload is the sender's new name. */
	MESSAGE_COMM,
	/* The payload is the page at @address, as it is now. */
	MESSAGE_PAGE,
	/* The payload is the instructions at @address, which are block number @serial. */
	MESSAGE_BLOCK,
	/* The payload is the file's path, or empty. A @prot of 0 with no file unmaps. */
	/* With @other, QEMU loaded the file, and its data is in place and will not be told of. */
	MESSAGE_MAP,
	MESSAGE_PROTECT,
	/* The mapping at @offset, which was @old_bytes long, is now at @address. */
	MESSAGE_REMAP,
	/* A system call kept the sender blocked for @wait_ns; with @flags, until its time was up.
	 */
	MESSAGE_WOKE,
	/* wait4() has told of the child @other. */
	MESSAGE_WAITED,
};

struct message {
	uint32_t kind, payload_bytes;
	int32_t pid, tid, other;
	uint32_t ring, serial, prot, flags;
	uint64_t address, size_bytes, offset, old_bytes, inode, wait_ns;
	/* What the emulator adds to a guest's address to get its own. */
	uint64_t guest_base;
};

#define PAYLOAD_MAX_BYTES 4096

struct channel {
	/* Set before the emulator starts: how to run it on another program. */
	char emulator[PATH_MAX], sysroot[PATH_MAX], plugin_option[128];
	int32_t recorder_pid;
	bool wants_accesses;
	/* The recorder raises the semaphores of probes, so wait for it after mapping a file. */
	bool raises_semaphores;
	/* The recorder has stopped reading. */
	_Atomic bool closed;
	/* Changed, and woken, when there is much to read. */
	_Atomic uint32_t doorbell;
	_Atomic uint32_t block_count, untraced_threads, foreign_programs, unreachable_programs;
	/* Robust. Guards the writing end of the queue. */
	pthread_mutex_t lock;
	struct cursor queue_cursor;
	uint8_t queue[QUEUE_BYTES];
	struct ring rings[CHANNEL_RINGS];
};

#define EMULATOR_ARGUMENTS 9

/*
 * Completes the emulator's command line for the program at @path. The program's
 * own arguments are already in @argv, from index EMULATOR_ARGUMENTS - 1.
 */
static inline void channel_command(const struct channel *channel, const char *path, bool is_traced,
				   const char **argv)
{
	const char *name = argv[EMULATOR_ARGUMENTS - 1];

	*argv++ = channel->emulator;
	/* Without the plugin, repeating an option fills its place. */
	*argv++ = is_traced ? "-plugin" : "-L";
	*argv++ = is_traced ? channel->plugin_option : channel->sysroot;
	*argv++ = "-L";
	*argv++ = channel->sysroot;
	*argv++ = "-0";
	*argv++ = name ? name : "";
	*argv++ = "--";
	*argv = path;
}

/* Sleeps until woken, unless @word no longer holds @seen. */
static inline void channel_wait(_Atomic uint32_t *word, uint32_t seen, long timeout_ms)
{
	struct timespec timeout = { 0, timeout_ms * 1000000 };

	syscall(SYS_futex, word, FUTEX_WAIT, seen, &timeout, NULL, 0);
}

static inline void channel_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

#endif
