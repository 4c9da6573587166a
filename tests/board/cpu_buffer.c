#include "cpu_buffer.h"

#include "qemu.h"

#define TRBE_PPI 6
#define SPE_PPI 5
#define LIMIT_ENABLE 1
#define LIMIT_ADDRESS (~0xfffULL)
#define STATUS_FILLED 1
#define STATUS_STOPPED (1 << 17)
#define STATUS_WRAPPED (1 << 20)
#define STATUS_IRQ (1 << 22)

void cpu_buffer_init(struct cpu_buffer *buffer, unsigned cpu, bool is_trbe)
{
	/* It sets the access flags itself, and its pointer is aligned to 64 bytes. */
	*buffer = (struct cpu_buffer){ cpu, is_trbe, .registers[BUFFER_ID] = 0x26 };
}

bool cpu_buffer_is_collecting(const struct cpu_buffer *buffer)
{
	return buffer->registers[BUFFER_LIMIT] & LIMIT_ENABLE &&
	       !(buffer->registers[BUFFER_STATUS] & STATUS_STOPPED);
}

static void set_status(struct cpu_buffer *buffer, uint64_t status)
{
	uint64_t signal = buffer->is_trbe ? STATUS_IRQ : STATUS_STOPPED;

	if ((buffer->registers[BUFFER_STATUS] ^ status) & signal)
		machine_set_ppi(buffer->cpu, buffer->is_trbe ? TRBE_PPI : SPE_PPI, status & signal);
	buffer->registers[BUFFER_STATUS] = status;
}

void cpu_buffer_put(struct cpu_buffer *buffer, const uint8_t *bytes, size_t size_bytes)
{
	uint64_t limit = buffer->registers[BUFFER_LIMIT] & LIMIT_ADDRESS;
	uint64_t *pointer = &buffer->registers[BUFFER_POINTER];

	if (!size_bytes || !cpu_buffer_is_collecting(buffer))
		return;
	if (*pointer >= limit)
		board_fail("CPU %u's buffer was enabled with no room", buffer->cpu);
	size_bytes = MIN(size_bytes, limit - *pointer);
	if (!vec_reserve(&buffer->held, size_bytes))
		board_fail("out of memory");
	memcpy(buffer->held.items + buffer->held.count, bytes, size_bytes);
	buffer->held.count += size_bytes;
	*pointer += size_bytes;
	if (*pointer == limit)
		set_status(buffer, STATUS_FILLED | STATUS_STOPPED |
					   (buffer->is_trbe ? STATUS_WRAPPED | STATUS_IRQ : 0));
}

static void write_held(struct cpu_buffer *buffer)
{
	uint64_t *registers = buffer->registers;

	if (!buffer->held.count)
		return;
	machine_write_virtual(buffer->cpu, registers[BUFFER_POINTER] - buffer->held.count,
			      buffer->held.items, buffer->held.count);
	buffer->held.count = 0;
	if (registers[BUFFER_STATUS] & STATUS_WRAPPED)
		registers[BUFFER_POINTER] = registers[BUFFER_BASE];
}

uint64_t cpu_buffer_read(struct cpu_buffer *buffer, unsigned op2)
{
	write_held(buffer);
	return buffer->registers[op2];
}

void cpu_buffer_write(struct cpu_buffer *buffer, unsigned op2, uint64_t value)
{
	write_held(buffer);
	if (op2 == BUFFER_STATUS)
		set_status(buffer, value);
	else
		buffer->registers[op2] = value;
}
