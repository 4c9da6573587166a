#include "record/probes/hit_format.h"

#include "formats/perf/tracing_data.h"

/* A word for each argument follows it, then the place of each string, then the strings. */
struct raw_head {
	uint16_t common_type;
	uint8_t common_flags, common_preempt_count;
	int32_t common_pid;
	uint64_t probe_ip, unavailable;
};

static size_t value_offset(unsigned argument)
{
	return sizeof(struct raw_head) + argument * sizeof(uint64_t);
}

size_t hit_format_raw(const struct probe_site *site, const struct hit *hit, uint8_t *raw)
{
	struct raw_head head = { tracepoint_id(site), 0, 0, hit->tid, hit->ip, hit->unavailable };
	size_t place_at = value_offset(site->operand_count);
	size_t end = place_at + sizeof(uint32_t) * (size_t)__builtin_popcount(site->strings);

	head.unavailable |= (hit->unavailable & site->strings) << SDT_UNAVAILABLE_STRINGS_AT;
	memcpy(raw, &head, sizeof(head));
	for (unsigned i = 0; i < site->operand_count; i++) {
		const struct sdt_operand *operand = &site->operands[i];
		uint64_t value = head.unavailable >> i & 1 ?
					 0 :
					 sdt_extend(hit->values[i], 8U * operand->size_bytes,
						    operand->is_signed);

		memcpy(raw + value_offset(i), &value, sizeof(value));
		if (!(site->strings >> i & 1))
			continue;
		const char *text = (const char *)hit + hit_string_offset(site, i);
		size_t length = head.unavailable >> (SDT_UNAVAILABLE_STRINGS_AT + i) & 1 ?
					0 :
					strnlen(text, HIT_STRING_BYTES - 1);
		uint32_t place = (uint32_t)((length + 1) << 16 | end);

		memcpy(raw + place_at, &place, sizeof(place));
		memcpy(raw + end, text, length);
		raw[end + length] = '\0';
		place_at += sizeof(place);
		end += length + 1;
	}
	return end;
}

static void print_field(FILE *text, const char *declaration, size_t offset, size_t size_bytes,
			bool is_signed)
{
	(void)fprintf(text, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", declaration,
		      offset, size_bytes, is_signed);
}

static void print_argument_fields(FILE *text, const struct probe_site *site)
{
	size_t place_at = value_offset(site->operand_count);
	char declaration[64];

	for (unsigned i = 0; i < site->operand_count; i++) {
		const struct sdt_operand *operand = &site->operands[i];
		bool is_narrow = operand->is_float && operand->size_bytes == 4;

		(void)snprintf(declaration, sizeof(declaration), "%s arg%u",
			       is_narrow	  ? "float" :
			       operand->is_float  ? "double" :
			       operand->is_signed ? "s64" :
						    "u64",
			       i + 1);
		print_field(text, declaration, value_offset(i), is_narrow ? 4 : 8,
			    operand->is_signed);
		if (!(site->strings >> i & 1))
			continue;
		(void)snprintf(declaration, sizeof(declaration),
			       "__data_loc char[] arg%u" SDT_FIELD_STRING_SUFFIX, i + 1);
		print_field(text, declaration, place_at, sizeof(uint32_t), false);
		place_at += sizeof(uint32_t);
	}
}

/* For perf, which has no way to print a float, or to leave a value out. */
static void print_layout(FILE *text, const struct probe_site *site)
{
	(void)fputs("\nprint fmt: \"(%lx)", text);
	for (unsigned i = 0; i < site->operand_count; i++)
		(void)fprintf(text, " arg%u=%s%%s", i + 1,
			      site->strings >> i & 1	  ? "\\\"%s\\\"" :
			      site->operands[i].is_float  ? "0x%llx" :
			      site->operands[i].is_signed ? "%lld" :
							    "%llu");
	(void)fputs("\", REC->__probe_ip", text);
	for (unsigned i = 0; i < site->operand_count; i++) {
		bool is_string = site->strings >> i & 1;

		(void)fprintf(text,
			      is_string ? ", __get_str(arg%u" SDT_FIELD_STRING_SUFFIX ")" :
					  ", REC->arg%u",
			      i + 1);
		(void)fprintf(text,
			      ", (REC->" SDT_FIELD_UNAVAILABLE " & %u) ? \"(unavailable)\" : \"\"",
			      1U << (is_string ? SDT_UNAVAILABLE_STRINGS_AT + i : i));
	}
	(void)fputc('\n', text);
}

static void print_format(FILE *text, const struct probe_site *site)
{
	(void)fprintf(text, "name: %s\nID: %u\nformat:\n", site->name, tracepoint_id(site));
	print_field(text, "unsigned short common_type", 0, 2, false);
	print_field(text, "unsigned char common_flags", 2, 1, false);
	print_field(text, "unsigned char common_preempt_count", 3, 1, false);
	print_field(text, "int common_pid", 4, 4, true);
	(void)fputc('\n', text);
	print_field(text, "unsigned long __probe_ip", offsetof(struct raw_head, probe_ip), 8,
		    false);
	print_field(text, "u64 " SDT_FIELD_UNAVAILABLE, offsetof(struct raw_head, unavailable), 8,
		    false);
	print_argument_fields(text, site);
	print_layout(text, site);
}

static void put_site(struct perf_writer *writer, const struct probe_site *site)
{
	char *format = NULL;
	size_t size_bytes = 0;
	FILE *text = open_memstream(&format, &size_bytes);

	if (text)
		print_format(text, site);
	writer->out_of_memory |= !text || ferror(text);
	writer->out_of_memory |= text && fclose(text);
	tracing_data_add(writer, SDT_GROUP_PREFIX, site->provider, format, format ? size_bytes : 0);
	free(format);
}

void hit_format_describe(struct perf_writer *writer, const struct probe_site *const *sites,
			 size_t count)
{
	tracing_data_begin(writer, count);
	for (size_t i = 0; i < count; i++)
		put_site(writer, sites[i]);
	tracing_data_end(writer);
}
