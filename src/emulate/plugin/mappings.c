/* Reporting what is mapped where, and what the pages of code hold. */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "emulate/plugin/plugin.h"
#include "emulate/plugin/qemu_api.h"
#include "os/maps_line.h"

#define SENT_PAGES 4096
#define PROT_ALL (PROT_READ | PROT_WRITE | PROT_EXEC)
/* As arm64 numbers them. */
#define GUEST_MAP_TYPE 0x03
#define GUEST_MAP_ANONYMOUS 0x20

uintptr_t guest_base;

/* Spares sending a page again. QEMU translates one block at a time, so it needs no lock. */
static struct {
	uint64_t address;
	uint8_t bytes[GUEST_PAGE_BYTES];
} sent_pages[SENT_PAGES];

static uint64_t page_down(uint64_t address)
{
	return address & ~(uint64_t)(GUEST_PAGE_BYTES - 1);
}

static uint64_t page_up(uint64_t address)
{
	return page_down(address + GUEST_PAGE_BYTES - 1);
}

void mappings_send_page(uint64_t address)
{
	struct message message = {
		.kind = MESSAGE_PAGE,
		.address = page_down(address),
		.payload_bytes = GUEST_PAGE_BYTES,
	};
	__typeof__(*sent_pages) *sent = &sent_pages[address / GUEST_PAGE_BYTES % SENT_PAGES];
	const void *page = from_guest(message.address);

	if (sent->address == message.address && !memcmp(sent->bytes, page, GUEST_PAGE_BYTES))
		return;
	sent->address = message.address;
	memcpy(sent->bytes, page, GUEST_PAGE_BYTES);
	send_message(message, sent->bytes);
}

/* One line of /proc/self/maps, with guest addresses. Returns its path, or NULL if it has none. */
static const char *parse_host_mapping(char *line, struct message *ret)
{
	struct maps_line found;

	if (!maps_line_parse(line, &found) || found.path[0] != '/')
		return NULL;
	*ret = (struct message){
		.kind = MESSAGE_MAP,
		.address = found.start - guest_base,
		.size_bytes = found.end - found.start,
		.offset = found.offset,
		.inode = found.inode,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.payload_bytes = strnlen(found.path, PAYLOAD_MAX_BYTES),
	};
	return found.path;
}

/* QEMU's own mappings are never executable, so only the program's headers say which are code. */
static bool holds_code(const char *path, const struct message *mapping)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header = { 0 };
	Elf64_Phdr segment;
	bool found = false;

	if (fd < 0)
		return false;
	if (read(fd, &header, sizeof(header)) != sizeof(header))
		header.e_phnum = 0;
	for (unsigned i = 0; !found && i < header.e_phnum; i++)
		found = pread(fd, &segment, sizeof(segment),
			      (off_t)(header.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
			segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
			segment.p_offset - mapping->offset < mapping->size_bytes;
	close(fd);
	return found;
}

/* Sends the code that QEMU itself mapped from a file: at @address, and from @start to @end. */
static void send_loaded(uint64_t address, uint64_t start, uint64_t end)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];
	struct message message;

	if (!maps)
		return;
	while (fgets(line, sizeof(line), maps)) {
		const char *path = parse_host_mapping(line, &message);

		uint64_t first = path ? MAX(start, message.address) : end;
		uint64_t last = path ? MIN(end, message.address + message.size_bytes) : end;

		if (first >= last || (address - message.address >= message.size_bytes &&
				      (!start || !holds_code(path, &message))))
			continue;
		message.offset += first - message.address;
		message.address = first;
		message.size_bytes = last - first;
		message.other = true;
		send_message(message, path);
	}
	fclose(maps);
}

void mappings_send_initial(uint64_t entry_address)
{
	uint64_t start = qemu_plugin_start_code(), end = qemu_plugin_end_code();

	send_loaded(start, page_down(start), page_up(end));
	if (entry_address < start || entry_address >= end)
		send_loaded(entry_address, 0, UINT64_MAX);
}

static void send_mmap(struct message message, int fd)
{
	char link[48], path[PAYLOAD_MAX_BYTES];
	struct stat status;

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	if (!(self.args[3] & GUEST_MAP_ANONYMOUS) && !fstat(fd, &status) &&
	    S_ISREG(status.st_mode)) {
		ssize_t length = readlink(link, path, sizeof(path) - 1);

		message.payload_bytes = MAX(length, 0);
		message.inode = status.st_ino;
		message.offset = self.args[5];
	}
	message.flags = self.args[3] & GUEST_MAP_TYPE;
	send_message(message, path);
}

void mappings_send_change(int64_t syscall_number, uint64_t result)
{
	struct message message = {
		.kind = MESSAGE_MAP,
		.address = self.args[0],
		.size_bytes = page_up(self.args[1]),
		.prot = self.args[2] & PROT_ALL,
	};

	switch (syscall_number) {
	case GUEST_MMAP:
		message.address = result;
		send_mmap(message, (int)self.args[4]);
		return;
	case GUEST_MUNMAP:
		message.prot = 0;
		break;
	case GUEST_MPROTECT:
		message.kind = MESSAGE_PROTECT;
		break;
	case GUEST_MREMAP:
		message.kind = MESSAGE_REMAP;
		message.offset = self.args[0];
		message.old_bytes = message.size_bytes;
		message.address = result;
		message.size_bytes = page_up(self.args[2]);
		break;
	default:
		return;
	}
	send_message(message, NULL);
}
