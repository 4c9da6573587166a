#include "os/running_btf.h"

#include <linux/btf.h>

#include "base/reader.h"
#include "os/sysfs.h"

#define NOT_FOUND UINT32_MAX

/* What follows a type's header, by kind: so many bytes, and so many more for each entry. */
static const struct {
	uint8_t fixed_bytes, entry_bytes;
} tails[] = {
	[BTF_KIND_INT] = { 4, 0 },	[BTF_KIND_ARRAY] = { 12, 0 },
	[BTF_KIND_STRUCT] = { 0, 12 },	[BTF_KIND_UNION] = { 0, 12 },
	[BTF_KIND_ENUM] = { 0, 8 },	[BTF_KIND_FUNC_PROTO] = { 0, 8 },
	[BTF_KIND_VAR] = { 4, 0 },	[BTF_KIND_DATASEC] = { 0, 12 },
	[BTF_KIND_DECL_TAG] = { 4, 0 }, [BTF_KIND_ENUM64] = { 0, 12 },
};

static bool is_named(struct reader strings, uint32_t offset, const char *name)
{
	read_bytes(&strings, offset);
	return !strcmp(read_string(&strings), name);
}

static uint32_t member_offset(struct reader types, struct reader strings, const char *type,
			      const char *member)
{
	while (types.left) {
		uint32_t name = read_u32(&types), info = read_u32(&types),
			 kind = BTF_INFO_KIND(info);

		if (kind >= ARRAY_SIZE(tails))
			break;
		read_bytes(&types, 4U + tails[kind].fixed_bytes);
		struct reader entries =
			read_part(&types, (uint64_t)BTF_INFO_VLEN(info) * tails[kind].entry_bytes);

		if (kind != BTF_KIND_STRUCT || !is_named(strings, name, type))
			continue;
		while (entries.left) {
			name = read_u32(&entries);
			read_bytes(&entries, 4); /* type */
			uint32_t offset_bits = BTF_MEMBER_BIT_OFFSET(read_u32(&entries));

			if (is_named(strings, name, member))
				return offset_bits / 8;
		}
	}
	return NOT_FOUND;
}

static struct reader section(struct reader body, uint32_t offset, uint32_t size_bytes)
{
	read_bytes(&body, offset);
	return read_part(&body, size_bytes);
}

uint32_t btf_thread_pointer_offset(void)
{
	uint32_t thread = NOT_FOUND, base = NOT_FOUND;
	char_vec file = { 0 };
	struct btf_header header;

	if (sysfs_contents(&file, "/sys/kernel/btf/vmlinux") && file.count >= sizeof(header)) {
		struct reader body = reader_of(file.items, file.count);

		memcpy(&header, file.items, sizeof(header));
		read_bytes(&body, header.hdr_len);
		struct reader types = section(body, header.type_off, header.type_len);
		struct reader strings = section(body, header.str_off, header.str_len);

		thread = member_offset(types, strings, "task_struct", "thread");
		base = member_offset(types, strings, "thread_struct", "fsbase");
	}
	vec_deinit(&file);
	return thread == NOT_FOUND || base == NOT_FOUND ? 0 : thread + base;
}
