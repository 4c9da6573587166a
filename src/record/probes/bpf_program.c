#include "record/probes/bpf_program.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/probes/hit.h"

/* An argument takes under 64, and so does the rest. */
#define SITE_INSTRUCTIONS_MAX (64 * (SDT_ARGUMENTS_MAX + 1))
/* The kernel lets only a program with such a licence read a string. */
#define LICENCE "Dual MIT/GPL"
#define SCRATCH_OFFSET (-8)

/* The registers that a call preserves. */
enum {
	CONTEXT = BPF_REG_6,
	HIT = BPF_REG_7,
	UNAVAILABLE = BPF_REG_8,
	SUM = BPF_REG_9
};

struct program {
	const struct bpf_setting *setting;
	unsigned count;
	struct bpf_insn *code;
};

int bpf_command(enum bpf_cmd command, union bpf_attr *attr)
{
	long result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	return result < 0 ? -errno : (int)result;
}

static void emit(struct program *program, unsigned code, unsigned to, unsigned from, long offset,
		 int64_t constant)
{
	program->code[program->count++] = (struct bpf_insn){ (uint8_t)code, to & 15, from & 15,
							     (int16_t)offset, (int32_t)constant };
}

static void with_constant(struct program *program, unsigned operation, unsigned to,
			  int64_t constant)
{
	emit(program, BPF_ALU64 | operation | BPF_K, to, 0, 0, constant);
}

static void with_register(struct program *program, unsigned operation, unsigned to, unsigned from)
{
	emit(program, BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
}

/* @meaning is 0 for a number, or says how @value refers to a map. */
static void set_wide(struct program *program, unsigned to, unsigned meaning, uint64_t value)
{
	/* The class, BPF_LD, is 0. */
	emit(program, BPF_DW | BPF_IMM, to, meaning, 0, (int32_t)value);
	emit(program, 0, 0, 0, 0, (int32_t)(value >> 32));
}

static void load(struct program *program, unsigned to, unsigned base, long offset)
{
	emit(program, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0);
}

static void store(struct program *program, unsigned width, size_t offset, unsigned from)
{
	emit(program, BPF_STX | BPF_MEM | width, HIT, from, (long)offset, 0);
}

static void point(struct program *program, unsigned to, unsigned base, long offset)
{
	with_register(program, BPF_MOV, to, base);
	with_constant(program, BPF_ADD, to, offset);
}

static void call(struct program *program, enum bpf_func_id helper)
{
	emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

/* Passes over @count instructions if the last result compares so with 0. */
static void skip_if(struct program *program, unsigned comparison, int count)
{
	emit(program, BPF_JMP | comparison | BPF_K, BPF_REG_0, 0, count, 0);
}

/* A result of 0 tells perf to make no sample of its own. */
static void leave(struct program *program)
{
	with_constant(program, BPF_MOV, BPF_REG_0, 0);
	emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* Has @helper copy from the address in register 3 to @base + @offset. */
static void copy(struct program *program, enum bpf_func_id helper, unsigned base, long offset,
		 unsigned size_bytes)
{
	point(program, BPF_REG_1, base, offset);
	with_constant(program, BPF_MOV, BPF_REG_2, size_bytes);
	call(program, helper);
}

static void mark_if_failed(struct program *program, unsigned bit)
{
	skip_if(program, BPF_JSGE, 1);
	with_constant(program, BPF_OR, UNAVAILABLE, 1L << bit);
}

static void reserve_hit(struct program *program, size_t size_bytes)
{
	set_wide(program, BPF_REG_1, BPF_PSEUDO_MAP_FD, (uint64_t)program->setting->ring_fd);
	with_constant(program, BPF_MOV, BPF_REG_2, (int64_t)size_bytes);
	with_constant(program, BPF_MOV, BPF_REG_3, 0);
	call(program, BPF_FUNC_ringbuf_reserve);
	skip_if(program, BPF_JNE, 6);
	set_wide(program, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, (uint64_t)program->setting->lost_fd);
	with_constant(program, BPF_MOV, BPF_REG_2, 1);
	emit(program, BPF_STX | BPF_XADD | BPF_DW, BPF_REG_1, BPF_REG_2, 0, 0);
	leave(program);
	with_register(program, BPF_MOV, HIT, BPF_REG_0);
}

static void identify_thread(struct program *program)
{
	const struct bpf_setting *setting = program->setting;

	call(program, BPF_FUNC_get_current_pid_tgid);
	store(program, BPF_DW, offsetof(struct hit, tid), BPF_REG_0);
	if (!setting->namespace_inode)
		return;
	set_wide(program, BPF_REG_1, 0, setting->namespace_device);
	set_wide(program, BPF_REG_2, 0, setting->namespace_inode);
	point(program, BPF_REG_3, BPF_REG_10, SCRATCH_OFFSET);
	with_constant(program, BPF_MOV, BPF_REG_4, sizeof(struct bpf_pidns_info));
	call(program, BPF_FUNC_get_ns_current_pid_tgid);
	skip_if(program, BPF_JNE, 2);
	load(program, BPF_REG_0, BPF_REG_10, SCRATCH_OFFSET);
	store(program, BPF_DW, offsetof(struct hit, tid), BPF_REG_0);
}

static void describe_hit(struct program *program, const struct probe_site *site)
{
	call(program, BPF_FUNC_ktime_get_ns);
	store(program, BPF_DW, offsetof(struct hit, time_ns), BPF_REG_0);
	call(program, BPF_FUNC_get_smp_processor_id);
	store(program, BPF_W, offsetof(struct hit, cpu), BPF_REG_0);
	load(program, BPF_REG_0, CONTEXT, 8L * HOST_IP);
	store(program, BPF_DW, offsetof(struct hit, ip), BPF_REG_0);
	emit(program, BPF_ST | BPF_MEM | BPF_W, HIT, 0, offsetof(struct hit, site), site->number);
	copy(program, BPF_FUNC_get_current_comm, HIT, offsetof(struct hit, comm), HIT_COMM_BYTES);
	identify_thread(program);
}

static void add_word(struct program *program, unsigned base, long offset)
{
	load(program, BPF_REG_0, base, offset);
	with_register(program, BPF_ADD, SUM, BPF_REG_0);
}

/* The same sum as sdt_operand_sum() makes. */
static void add_up(struct program *program, const struct sdt_operand *operand)
{
	set_wide(program, SUM, 0, operand->displacement);
	if (operand->base != SDT_NO_REGISTER)
		add_word(program, CONTEXT, 8L * operand->base);
	if (operand->adds_ip)
		add_word(program, CONTEXT, 8L * HOST_IP);
	if (operand->index != SDT_NO_REGISTER) {
		load(program, BPF_REG_0, CONTEXT, 8L * operand->index);
		with_constant(program, BPF_LSH, BPF_REG_0,
			      64 - operand->index_bits - operand->index_low_bit);
		with_constant(program, operand->index_is_signed ? BPF_ARSH : BPF_RSH, BPF_REG_0,
			      64 - operand->index_bits);
		with_constant(program, BPF_LSH, BPF_REG_0, operand->scale);
		with_register(program, BPF_ADD, SUM, BPF_REG_0);
	}
	if (operand->adds_thread_pointer) {
		call(program, BPF_FUNC_get_current_task);
		point(program, BPF_REG_3, BPF_REG_0, program->setting->thread_pointer_offset);
		copy(program, BPF_FUNC_probe_read_kernel, BPF_REG_10, SCRATCH_OFFSET, 8);
		add_word(program, BPF_REG_10, SCRATCH_OFFSET);
	}
}

static void fetch_string(struct program *program, const struct probe_site *site, unsigned argument)
{
	/* The helper for strings does not wait for a page, so bring in those at both ends. */
	for (long end = 0; program->setting->may_sleep && end < 2; end++) {
		point(program, BPF_REG_3, SUM, end * (HIT_STRING_BYTES - 1));
		copy(program, BPF_FUNC_copy_from_user, BPF_REG_10, SCRATCH_OFFSET, 1);
	}
	with_register(program, BPF_MOV, BPF_REG_3, SUM);
	copy(program, BPF_FUNC_probe_read_user_str, HIT, (long)hit_string_offset(site, argument),
	     HIT_STRING_BYTES);
	mark_if_failed(program, SDT_UNAVAILABLE_STRINGS_AT + argument);
}

static void fetch(struct program *program, const struct probe_site *site, unsigned argument)
{
	const struct bpf_setting *setting = program->setting;
	const struct sdt_operand *operand = &site->operands[argument];
	size_t offset = offsetof(struct hit, values) + argument * sizeof(uint64_t);

	if (operand->problem || (operand->adds_thread_pointer && !setting->thread_pointer_offset)) {
		with_constant(program, BPF_OR, UNAVAILABLE, 1L << argument);
		return;
	}
	add_up(program, operand);
	if (operand->in_memory) {
		emit(program, BPF_ST | BPF_MEM | BPF_DW, HIT, 0, (long)offset, 0);
		with_register(program, BPF_MOV, BPF_REG_3, SUM);
		copy(program,
		     setting->may_sleep ? BPF_FUNC_copy_from_user : BPF_FUNC_probe_read_user, HIT,
		     (long)offset, operand->size_bytes);
		mark_if_failed(program, argument);
		load(program, SUM, HIT, (long)offset);
	} else {
		store(program, BPF_DW, offset, SUM);
	}
	if (site->strings >> argument & 1)
		fetch_string(program, site, argument);
}

static int submit(const struct program *program, enum attachment attachment, bool may_sleep)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_KPROBE;
	attr.expected_attach_type = attachment == BY_LINK ? ATTACH_TYPE_UPROBES : 0;
	attr.prog_flags = may_sleep ? BPF_F_SLEEPABLE : 0;
	attr.insns = (uintptr_t)program->code;
	attr.insn_cnt = program->count;
	attr.license = (uintptr_t)LICENCE;
	memcpy(attr.prog_name, "sightline", sizeof("sightline"));
	for (;;) {
		int fd = bpf_command(BPF_PROG_LOAD, &attr);

		/* The verifier gives up when a signal comes. */
		if (fd != -EAGAIN)
			return fd;
	}
}

static void catch_hit(struct program *program, const struct probe_site *site)
{
	reserve_hit(program, hit_size_bytes(site));
	describe_hit(program, site);
	with_constant(program, BPF_MOV, UNAVAILABLE, 0);
	for (unsigned i = 0; i < site->operand_count; i++)
		fetch(program, site, i);
	store(program, BPF_DW, offsetof(struct hit, unavailable), UNAVAILABLE);
	with_register(program, BPF_MOV, BPF_REG_1, HIT);
	/* The reader comes by itself: waking it would cost more than all the rest. */
	with_constant(program, BPF_MOV, BPF_REG_2, BPF_RB_NO_WAKEUP);
	call(program, BPF_FUNC_ringbuf_submit);
	leave(program);
}

int bpf_load_catcher(const struct bpf_setting *setting, enum attachment attachment,
		     const struct probe_site *const *sites, size_t count)
{
	struct program program = {
		setting, 0, calloc(count, (size_t)SITE_INSTRUCTIONS_MAX * sizeof(struct bpf_insn))
	};

	if (!program.code)
		return -ENOMEM;
	with_register(&program, BPF_MOV, CONTEXT, BPF_REG_1);
	if (count > 1)
		call(&program, BPF_FUNC_get_attach_cookie);
	for (size_t i = 0; i + 1 < count; i++) {
		unsigned test = program.count;

		emit(&program, BPF_JMP | BPF_JNE | BPF_K, BPF_REG_0, 0, 0, sites[i]->number);
		catch_hit(&program, sites[i]);
		program.code[test].off = (int16_t)(program.count - test - 1);
	}
	catch_hit(&program, sites[count - 1]);
	int fd = submit(&program, attachment, setting->may_sleep);

	free(program.code);
	return fd;
}

int bpf_load_stopper(enum attachment attachment)
{
	struct bpf_insn code[4];
	struct program program = { .code = code };

	with_constant(&program, BPF_MOV, BPF_REG_1, SIGSTOP);
	call(&program, BPF_FUNC_send_signal_thread);
	leave(&program);
	return submit(&program, attachment, false);
}
