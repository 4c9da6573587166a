/* Makes the kernel generate code and run it, and calls the vDSO from a second thread. */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 100

static int run_bpf(void)
{
	struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 7 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insn_cnt = 2,
				.insns = (uintptr_t)code,
				.license = (uintptr_t) "",
				.prog_name = "seven" };
	char packet[64] = { 0 };
	union bpf_attr run = { .test = { .prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load,
							    sizeof(load)),
					 .data_in = (uintptr_t)packet,
					 .data_size_in = sizeof(packet),
					 .repeat = ROUNDS } };

	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) || run.test.retval != 7;
}

/* The kernel compiles this too, and gives it no name. */
static int filter_calls(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 2, code };

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void *read_clock(void *unused)
{
	struct timespec now;

	prctl(PR_SET_NAME, "clock reader");
	for (int i = 0; i < ROUNDS; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
	return unused;
}

int main(void)
{
	pthread_t thread;

	return run_bpf() || filter_calls() || pthread_create(&thread, NULL, read_clock, NULL) ||
	       pthread_join(thread, NULL);
}
