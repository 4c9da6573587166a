/* The writing end of the channel. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "emulate/plugin/plugin.h"

#define WAIT_MS 100
#define ROOM_WORDS (4 * NOTE_WORDS + 1)

struct channel *channel;
__thread struct guest_thread self;

/* Where threads write when no ring is free. Nothing reads it. */
static struct ring spare_ring;

bool channel_attach(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return false;
	channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (channel == MAP_FAILED)
		return false;
	/* A core dump would fill in every ring. */
	madvise(channel, sizeof(*channel), MADV_DONTDUMP);
	return true;
}

static void ring_doorbell(void)
{
	channel->doorbell++;
	channel_wake(&channel->doorbell);
}

/* Returns how much is free: at least @wanted, or 0 when the recorder has gone. */
static uint32_t wait_for_room(struct cursor *cursor, uint32_t capacity, uint32_t wanted)
{
	while (!channel->closed) {
		uint32_t read = cursor->read;
		uint32_t room = capacity - (cursor->written - read);

		if (room >= wanted)
			return room;
		cursor->writer_waits = true;
		ring_doorbell();
		channel_wait(&cursor->read, read, WAIT_MS);
		if (cursor->read == read && kill(channel->recorder_pid, 0) && errno == ESRCH)
			channel->closed = true;
	}
	return 0;
}

void ring_make_room(void)
{
	struct cursor *cursor = &self.ring->cursor;
	uint32_t room = 0;

	if ((int32_t)(self.room_until - cursor->written) > 0)
		return;
	if (self.ring != &spare_ring)
		room = wait_for_room(cursor, RING_WORDS, RING_WORDS / 4);
	if (!room)
		self.ring = &spare_ring;
	else if (room <= RING_WORDS / 2 + 2 * ROOM_WORDS)
		ring_doorbell();
	self.room_until = self.ring->cursor.written + RING_WORDS / 4 - ROOM_WORDS;
}

static void ring_write(const uint32_t *words, uint32_t count)
{
	struct ring *ring = self.ring;
	uint32_t written = atomic_load_explicit(&ring->cursor.written, memory_order_relaxed);

	for (uint32_t i = 0; i < count; i++)
		ring->words[(written + i) % RING_WORDS] = words[i];
	atomic_store_explicit(&ring->cursor.written, written + count, memory_order_release);
}

void ring_put(uint32_t word)
{
	ring_write(&word, 1);
}

void ring_note(enum ring_word kind, uint64_t value)
{
	uint32_t words[NOTE_WORDS] = { kind, (uint32_t)value, value >> 32 };

	ring_write(words, NOTE_WORDS);
}

static void queue_write(uint32_t position, const void *bytes, size_t size_bytes)
{
	size_t at = position % QUEUE_BYTES;
	size_t first = MIN(size_bytes, QUEUE_BYTES - at);

	memcpy(channel->queue + at, bytes, first);
	memcpy(channel->queue, (const uint8_t *)bytes + first, size_bytes - first);
}

void send_message(struct message message, const void *payload)
{
	struct cursor *cursor = &channel->queue_cursor;
	uint32_t size_bytes = sizeof(message) + message.payload_bytes;

	message.pid = self.pid;
	message.tid = self.tid;
	message.guest_base = guest_base;
	/* A writer that died left nothing half done: a message counts only once it is whole. */
	if (pthread_mutex_lock(&channel->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&channel->lock);
	if (wait_for_room(cursor, QUEUE_BYTES, size_bytes)) {
		queue_write(cursor->written, &message, sizeof(message));
		if (payload)
			queue_write(cursor->written + sizeof(message), payload,
				    message.payload_bytes);
		cursor->written += size_bytes;
	}
	if (channel->raises_semaphores && message.kind == MESSAGE_MAP && message.payload_bytes &&
	    (message.prot & PROT_WRITE || message.other))
		wait_for_room(cursor, QUEUE_BYTES, QUEUE_BYTES);
	pthread_mutex_unlock(&channel->lock);
}

/* CHANNEL_RINGS if none is free. */
static uint32_t take_ring(void)
{
	for (uint32_t i = 0; i < CHANNEL_RINGS; i++) {
		if (!channel->rings[i].taken && !atomic_exchange(&channel->rings[i].taken, true))
			return i;
	}
	return CHANNEL_RINGS;
}

void thread_begin(struct message message, const void *payload)
{
	message.ring = take_ring();
	/* Threads that have ended keep their rings until the recorder has caught up. */
	if (message.ring == CHANNEL_RINGS &&
	    wait_for_room(&channel->queue_cursor, QUEUE_BYTES, QUEUE_BYTES))
		message.ring = take_ring();
	self.pid = getpid();
	self.tid = gettid();
	if (message.ring == CHANNEL_RINGS) {
		channel->untraced_threads++;
		self.ring = &spare_ring;
	} else {
		self.ring = &channel->rings[message.ring];
		send_message(message, payload);
	}
	self.room_until = self.ring->cursor.written;
	self.queue_seen = channel->queue_cursor.written - 1;
}
