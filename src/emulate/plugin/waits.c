/* How long system calls keep a thread blocked. */
#include <errno.h>
#include <sys/resource.h>

#include "emulate/plugin/plugin.h"
#include "os/clock.h"

/* The arm64 calls that wait for a time, an event or another task. */
enum wait_kind {
	NO_WAIT,
	WAITS,
	/* A result of 0 means that its time was up. */
	WAITS_WITH_TIMEOUT,
};

static enum wait_kind wait_kind(int64_t syscall_number)
{
	switch (syscall_number) {
	case 4: /* io_getevents */
	case 22: /* epoll_pwait */
	case 72 ... 73: /* pselect6, ppoll */
	case GUEST_NANOSLEEP:
	case GUEST_CLOCK_NANOSLEEP:
	case 441: /* epoll_pwait2 */
		return WAITS_WITH_TIMEOUT;
	case 25: /* fcntl */
	case 32: /* flock */
	case 63 ... 71: /* read to sendfile */
	case 81 ... 84: /* sync to sync_file_range */
	case GUEST_WAITID:
	case 98: /* futex */
	case 133: /* rt_sigsuspend */
	case 137: /* rt_sigtimedwait */
	case 182 ... 183: /* mq_timedsend, mq_timedreceive */
	case 188 ... 189: /* msgrcv, msgsnd */
	case 192 ... 193: /* semtimedop, semop */
	case 202 ... 203: /* accept, connect */
	case 206 ... 207: /* sendto, recvfrom */
	case 211 ... 212: /* sendmsg, recvmsg */
	case 242 ... 243: /* accept4, recvmmsg */
	case GUEST_WAIT4:
		return WAITS;
	default:
		return NO_WAIT;
	}
}

static long sleep_count(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

void waits_begin(int64_t syscall_number)
{
	if (wait_kind(syscall_number) == NO_WAIT)
		return;
	self.sleep_count = sleep_count();
	self.call_ns = now_ns();
}

void waits_end(int64_t syscall_number, int64_t result)
{
	enum wait_kind kind = wait_kind(syscall_number);

	if (syscall_number == GUEST_WAIT4 && result > 0)
		send_message((struct message){ .kind = MESSAGE_WAITED, .other = (int32_t)result },
			     NULL);
	if (kind == NO_WAIT || sleep_count() == self.sleep_count)
		return;
	bool timed_out = result == -ETIMEDOUT || result == -EAGAIN ||
			 (kind == WAITS_WITH_TIMEOUT && !result);

	send_message((struct message){ .kind = MESSAGE_WOKE,
				       .wait_ns = now_ns() - self.call_ns,
				       .flags = timed_out },
		     NULL);
}
