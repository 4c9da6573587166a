#include "os/btf.h"

#include <linux/btf.h>

#define NESTING_MAX 8

static struct btf_type type_at(const uint8_t *bytes)
{
	struct btf_type type;

	memcpy(&type, bytes, sizeof(type));
	return type;
}

/* What follows a type's common part. */
static size_t tail_bytes(struct btf_type type)
{
	size_t count = BTF_INFO_VLEN(type.info);

	switch (BTF_INFO_KIND(type.info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(uint32_t);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return count * sizeof(struct btf_member);
	case BTF_KIND_ENUM:
		return count * sizeof(struct btf_enum);
	case BTF_KIND_FUNC_PROTO:
		return count * sizeof(struct btf_param);
	case BTF_KIND_DATASEC:
		return count * sizeof(struct btf_var_secinfo);
	case BTF_KIND_ENUM64:
		return count * sizeof(struct btf_enum64);
	default:
		return 0;
	}
}

bool btf_init(struct btf *btf, const uint8_t *bytes, size_t size_bytes)
{
	struct btf_header header;

	*btf = (struct btf){ 0 };
	if (size_bytes < sizeof(header))
		return true;
	memcpy(&header, bytes, sizeof(header));
	uint64_t types_at = (uint64_t)header.hdr_len + header.type_off;
	uint64_t strings_at = (uint64_t)header.hdr_len + header.str_off;

	if (header.magic != BTF_MAGIC || types_at + header.type_len > size_bytes ||
	    !header.str_len || strings_at + header.str_len > size_bytes ||
	    bytes[strings_at + header.str_len - 1])
		return true;
	btf->strings = (const char *)bytes + strings_at;
	btf->strings_bytes = header.str_len;
	for (size_t at = 0; at + sizeof(struct btf_type) <= header.type_len;) {
		const uint8_t *type = bytes + types_at + at;

		at += sizeof(struct btf_type) + tail_bytes(type_at(type));
		if (at <= header.type_len && !vec_push(&btf->types, type))
			return false;
	}
	return true;
}

void btf_deinit(struct btf *btf)
{
	vec_deinit(&btf->types);
}

static bool is_named(const struct btf *btf, uint32_t offset, const char *name)
{
	return offset < btf->strings_bytes && !strcmp(btf->strings + offset, name);
}

/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it. */
static bool find_member(const struct btf *btf, const uint8_t *bytes, const char *name,
			unsigned depth, uint32_t *ret)
{
	struct btf_type type = type_at(bytes);
	unsigned kind = BTF_INFO_KIND(type.info);

	if ((kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION) || depth == NESTING_MAX)
		return false;
	for (size_t i = 0; i < BTF_INFO_VLEN(type.info); i++) {
		struct btf_member member;
		uint32_t inner_bytes = 0;

		memcpy(&member, bytes + sizeof(type) + i * sizeof(member), sizeof(member));
		if (is_named(btf, member.name_off, name) ||
		    (!member.name_off && member.type - 1 < btf->types.count &&
		     find_member(btf, btf->types.items[member.type - 1], name, depth + 1,
				 &inner_bytes))) {
			*ret = BTF_MEMBER_BIT_OFFSET(member.offset) / 8 + inner_bytes;
			return true;
		}
	}
	return false;
}

bool btf_member_offset(const struct btf *btf, const char *structure, const char *member,
		       uint32_t *offset_bytes_ret)
{
	vec_for_each(type, &btf->types) {
		if (is_named(btf, type_at(*type).name_off, structure) &&
		    find_member(btf, *type, member, 0, offset_bytes_ret))
			return true;
	}
	return false;
}
