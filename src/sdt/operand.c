#include "sdt/operand.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>

#define SYMBOL_LETTERS "_.$"
#define FLOAT_TEXT_BYTES 64

static const char vector_problem[] = "it is in a floating-point or vector register";

struct parser {
	const char *at, *end;
	struct sdt_operand *operand;
};

struct named_register {
	int8_t number;
	uint8_t low_bit, bits;
};

/* By number; the first name is the kernel's. */
static const char *const x86_names[] = {
	"r15", "r14", "r13", "r12", "bp", "bx", "r11", "r10",
	"r9",  "r8",  "ax",  "cx",  "dx", "si", "di",  [SDT_X86_64_SP] = "sp",
};

static bool take(struct parser *parser, const char *word)
{
	size_t length = strlen(word);

	while (parser->at < parser->end && *parser->at == ' ')
		parser->at++;
	if ((size_t)(parser->end - parser->at) < length || memcmp(parser->at, word, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static struct text take_word(struct parser *parser)
{
	take(parser, "");
	const char *start = parser->at;

	while (parser->at < parser->end &&
	       (isalnum((uint8_t)*parser->at) || (uint8_t)*parser->at >= 0x80 ||
		strchr(SYMBOL_LETTERS, *parser->at)))
		parser->at++;
	return (struct text){ start, (size_t)(parser->at - start) };
}

static bool word_is(struct text word, const char *before, const char *stem, size_t stem_length,
		    const char *after)
{
	size_t first = strlen(before), last = strlen(after);

	return word.length == first + stem_length + last && !memcmp(word.start, before, first) &&
	       !memcmp(word.start + first, stem, stem_length) &&
	       !memcmp(word.start + first + stem_length, after, last);
}

static bool word_equals(struct text word, const char *text)
{
	return word_is(word, text, "", 0, "");
}

static bool word_to_number(struct text word, uint64_t *ret)
{
	bool is_hex = word.length > 2 && !memcmp(word.start, "0x", 2);

	*ret = 0;
	for (size_t i = is_hex ? 2 : 0; i < word.length; i++) {
		int letter = tolower((uint8_t)word.start[i]);

		if (!(is_hex ? isxdigit(letter) : isdigit(letter)) ||
		    __builtin_mul_overflow(*ret, is_hex ? 16 : 10, ret) ||
		    __builtin_add_overflow(*ret, letter - (isdigit(letter) ? '0' : 'a' - 10), ret))
			return false;
	}
	return word.length;
}

static bool take_term(struct parser *parser, bool negative)
{
	struct sdt_operand *operand = parser->operand;
	struct text word = take_word(parser);
	uint64_t number;

	if (word_to_number(word, &number)) {
		operand->displacement += negative ? -number : number;
		return true;
	}
	if (!word.length || isdigit((uint8_t)*word.start) || negative || operand->symbol.length)
		return false;
	operand->symbol = word;
	if (take(parser, "@tpoff") || take(parser, "@TPOFF"))
		operand->symbol_use = SDT_SYMBOL_THREAD_OFFSET;
	else if (take(parser, "@dtpoff") || take(parser, "@DTPOFF"))
		operand->symbol_use = SDT_SYMBOL_BLOCK_OFFSET;
	return true;
}

/* Numbers and at most one symbol, added up. */
static bool take_expression(struct parser *parser)
{
	bool negative = take(parser, "-");

	do {
		if (!take_term(parser, negative))
			return false;
		negative = take(parser, "-");
	} while (negative || take(parser, "+"));
	return true;
}

static void set_index(struct sdt_operand *operand, struct named_register name)
{
	operand->index = name.number;
	operand->index_low_bit = name.low_bit;
	operand->index_bits = name.bits;
}

/* How many bits of x86 register @stem the name @word means; 0 if it means another. */
static uint8_t x86_width(struct text word, const char *stem)
{
	size_t length = strlen(stem);

	if (stem[0] == 'r')
		return word_is(word, "", stem, length, "")  ? 64 :
		       word_is(word, "", stem, length, "d") ? 32 :
		       word_is(word, "", stem, length, "w") ? 16 :
		       word_is(word, "", stem, length, "b") ? 8 :
							      0;
	return word_is(word, "r", stem, length, "")		    ? 64 :
	       word_is(word, "e", stem, length, "")		    ? 32 :
	       word_is(word, "", stem, length, "")		    ? 16 :
	       word_is(word, "", stem, stem[1] == 'x' ? 1 : 2, "l") ? 8 :
								      0;
}

static bool x86_register(struct text word, struct named_register *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(x86_names); i++) {
		const char *stem = x86_names[i];
		bool is_high = stem && stem[1] == 'x' && word_is(word, "", stem, 1, "h");

		*ret = (struct named_register){ (int8_t)i, is_high ? 8 : 0, is_high ? 8 : 0 };
		if (stem && !is_high)
			ret->bits = x86_width(word, stem);
		if (ret->bits)
			return true;
	}
	return false;
}

static bool take_x86_address_register(struct parser *parser, int8_t *ret)
{
	struct named_register name;

	if (!x86_register(take_word(parser), &name) || name.bits != 64)
		return false;
	*ret = name.number;
	return true;
}

/* What follows the opening parenthesis of (BASE,INDEX,SCALE). */
static bool take_x86_registers(struct parser *parser)
{
	struct sdt_operand *operand = parser->operand;
	uint64_t factor = 1;

	/* The assembler would make this the symbol's address. */
	if (take(parser, "%rip"))
		return operand->symbol.length && take(parser, ")");
	if (take(parser, "%") && !take_x86_address_register(parser, &operand->base))
		return false;
	if (take(parser, ",") &&
	    !(take(parser, "%") && take_x86_address_register(parser, &operand->index)))
		return false;
	if (take(parser, ",") && !word_to_number(take_word(parser), &factor))
		return false;
	if (factor > 8 || __builtin_popcountll(factor) != 1)
		return false;
	operand->scale = (uint8_t)__builtin_ctzll(factor);
	return take(parser, ")");
}

static bool take_x86(struct parser *parser)
{
	struct sdt_operand *operand = parser->operand;
	struct named_register name;

	if (take(parser, "$"))
		return take_expression(parser);
	if (take(parser, "%xmm") || take(parser, "%ymm") || take(parser, "%zmm") ||
	    take(parser, "%st")) {
		operand->problem = vector_problem;
		parser->at = parser->end;
		return true;
	}
	operand->adds_thread_pointer = take(parser, "%fs:");
	if (!operand->adds_thread_pointer && take(parser, "%")) {
		if (!x86_register(take_word(parser), &name))
			return false;
		set_index(operand, name);
		return true;
	}
	operand->in_memory = true;
	if (take(parser, "("))
		return take_x86_registers(parser);
	return take_expression(parser) && (!take(parser, "(") || take_x86_registers(parser));
}

/* A letter of @kinds, then a number up to @limit. */
static bool is_numbered(struct text word, const char *kinds, uint64_t limit, uint64_t *ret)
{
	return word.length > 1 && word.length <= 3 && strchr(kinds, *word.start) &&
	       word_to_number((struct text){ word.start + 1, word.length - 1 }, ret) &&
	       *ret <= limit;
}

/* Takes nothing unless it is a general register. The zero register is no register. */
static bool take_arm64_register(struct parser *parser, struct named_register *ret)
{
	struct parser ahead = *parser;
	struct text word = take_word(&ahead);
	uint64_t number;

	*ret = (struct named_register){ .bits = word.length && *word.start == 'w' ? 32 : 64 };
	if (is_numbered(word, "xw", SDT_ARM64_LR, &number))
		ret->number = (int8_t)number;
	else if (word_equals(word, "sp") || word_equals(word, "wsp"))
		ret->number = SDT_ARM64_SP;
	else if (word_equals(word, "xzr") || word_equals(word, "wzr"))
		ret->number = SDT_NO_REGISTER;
	else
		return false;
	*parser = ahead;
	return true;
}

/* What follows the comma in [BASE, OFFSET]. */
static bool take_arm64_offset(struct parser *parser)
{
	struct sdt_operand *operand = parser->operand;
	struct named_register name;
	uint64_t scale = 0;

	if (!take_arm64_register(parser, &name)) {
		take(parser, "#");
		bool low_bits = take(parser, ":lo12:");

		operand->symbol_use = SDT_SYMBOL_LOW_BITS;
		return take_expression(parser) && low_bits == !!operand->symbol.length;
	}
	set_index(operand, name);
	if (!take(parser, ","))
		return name.bits == 64;
	operand->index_is_signed = take(parser, name.bits == 64 ? "sxtx" : "sxtw");
	if (!operand->index_is_signed && !take(parser, name.bits == 64 ? "lsl" : "uxtw"))
		return false;
	take(parser, "#");
	struct text amount = take_word(parser);

	if (amount.length && !(word_to_number(amount, &scale) && scale <= 4))
		return false;
	operand->scale = (uint8_t)scale;
	return true;
}

/* A constant such as 1.5e+0. One without a point gives the bits, and is an expression. */
static bool take_decimal_float(struct parser *parser)
{
	struct sdt_operand *operand = parser->operand;
	char text[FLOAT_TEXT_BYTES], *end = text;
	int length =
		snprintf(text, sizeof(text), "%.*s", (int)(parser->end - parser->at), parser->at);

	if (length >= FLOAT_TEXT_BYTES || !strchr(text, '.'))
		return false;
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

	if (!plain)
		return false;
	double wide = strtod_l(text, &end, plain);
	float narrow = strtof_l(text, &end, plain);

	freelocale(plain);
	if (*end)
		return false;
	operand->displacement = operand->size_bytes == 4 ? load_u32(&narrow) : load_u64(&wide);
	parser->at = parser->end;
	return true;
}

static bool take_arm64(struct parser *parser)
{
	struct sdt_operand *operand = parser->operand;
	struct parser ahead = *parser;
	struct named_register name;
	uint64_t number;

	if (take(parser, "[")) {
		operand->in_memory = true;
		if (!take_arm64_register(parser, &name) || name.bits != 64 || name.number < 0)
			return false;
		operand->base = name.number;
		return (!take(parser, ",") || take_arm64_offset(parser)) && take(parser, "]");
	}
	if (take_arm64_register(parser, &name)) {
		set_index(operand, name);
		return true;
	}
	if (is_numbered(take_word(&ahead), "vqdshbz", 31, &number)) {
		operand->problem = vector_problem;
		*parser = ahead;
		return true;
	}
	take(parser, "#");
	return (operand->is_float && take_decimal_float(parser)) || take_expression(parser);
}

/* The length of the [-]SIZE[f]@ that @text starts with, or 0. */
static size_t prefix_length(const char *text)
{
	const char *digits = text + (*text == '-'), *at = digits;

	while (at < digits + 2 && isdigit((uint8_t)*at))
		at++;
	if (at == digits)
		return 0;
	at += *at == 'f';
	return *at == '@' ? (size_t)(at + 1 - text) : 0;
}

/* An argument ends at a space outside brackets, or, if one is left open, before the next. */
static size_t argument_length(const char *text)
{
	bool inside = false;
	const char *at = text;

	for (; *at && (*at != ' ' || (inside && !prefix_length(at + 1))); at++)
		inside = strchr("[(", *at) || (inside && !strchr("])", *at));
	return (size_t)(at - text);
}

static const char *size_problem(const struct sdt_operand *operand)
{
	if (operand->size_bytes > 8)
		return "it is wider than 64 bits";
	return operand->is_float && operand->size_bytes < 4 ? "it is a half-precision float" : NULL;
}

static void parse_operand(enum sdt_arch arch, struct text spec, struct sdt_operand *ret)
{
	size_t prefix = prefix_length(spec.start);
	struct parser parser = { spec.start + prefix, spec.start + spec.length, ret };

	*ret = (struct sdt_operand){
		.spec = spec,
		.size_bytes = prefix ? (uint8_t)labs(strtol(spec.start, NULL, 10)) : 8,
		.is_float = prefix && spec.start[prefix - 2] == 'f',
		.base = SDT_NO_REGISTER,
		.index = SDT_NO_REGISTER,
		.index_bits = 64,
	};
	ret->is_signed = prefix && *spec.start == '-' && !ret->is_float;
	if (arch == SDT_ARCH_OTHER) {
		ret->problem = "only the operands of arm64 and x86_64 are known";
		return;
	}
	ret->malformed = !(arch == SDT_ARCH_ARM64 ? take_arm64 : take_x86)(&parser) ||
			 parser.at != parser.end || __builtin_popcount(ret->size_bytes) != 1;
	if (ret->malformed)
		ret->problem = "it is not an operand that a compiler writes";
	else if (!ret->problem)
		ret->problem = size_problem(ret);
}

void sdt_parse_arguments(enum sdt_arch arch, const char *text, struct sdt_arguments *ret)
{
	/* The oldest notes give no sizes. */
	bool has_sizes = prefix_length(text + strspn(text, " "));

	ret->count = 0;
	for (text += strspn(text, " "); *text && ret->count < SDT_ARGUMENTS_MAX;
	     text += strspn(text, " ")) {
		struct text spec = { text, argument_length(text) };
		struct sdt_operand *operand = &ret->list[ret->count];

		parse_operand(arch, spec, operand);
		if (!prefix_length(text) &&
		    (has_sizes || operand->malformed ||
		     (operand->symbol.length && !memchr(text, '(', spec.length))))
			break;
		if (operand->problem)
			operand->symbol.length = 0;
		ret->count++;
		text += spec.length;
	}
	ret->unread = *text ? text : NULL;
}

const char *sdt_register_name(enum sdt_arch arch, int number, char buffer[static 8])
{
	if (arch == SDT_ARCH_X86_64)
		return x86_names[number];
	(void)snprintf(buffer, 8, "x%d", (int8_t)number);
	return number == SDT_ARM64_SP ? "sp" : buffer;
}

uint64_t sdt_operand_sum(const struct sdt_operand *operand, const uint64_t *registers, uint64_t ip,
			 uint64_t thread_pointer)
{
	uint64_t sum = operand->displacement;

	if (operand->base != SDT_NO_REGISTER)
		sum += registers[operand->base];
	if (operand->index != SDT_NO_REGISTER)
		sum += sdt_extend(registers[operand->index] >> operand->index_low_bit,
				  operand->index_bits, operand->index_is_signed)
		       << operand->scale;
	return sum + (operand->adds_ip ? ip : 0) +
	       (operand->adds_thread_pointer ? thread_pointer : 0);
}
