#include "analysis/crash/verdict.h"

#include "analysis/entries.h"
#include "analysis/syscalls.h"
#include "base/bisect.h"

/* How far before a system call its number is looked for, and before a call its signal's. */
#define SYSCALL_INSTRUCTIONS 16
#define ARGUMENT_INSTRUCTIONS 12
/* From kill() or tgkill() up to the caller of raise(). */
#define SIGNALLING_FRAMES 4
#define MAX_EXIT_DELAY_NS 1000000000
/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV, by Linux's numbers on Arm. */
#define CRASH_SIGNALS (0x1f << 4 | 1 << 11)

struct task_event {
	int32_t tid;
	uint32_t index;
};

/* What is known of one process. */
struct process {
	/* How many of its threads called exit_group(); and end in what may be a page fault. */
	uint32_t exit_calls, plain_faults;
	/* The order of the latest to end in a system call that has no name. */
	uint64_t unknown_call;
	bool has_other_crash;
};

struct judge {
	struct watch *watch;
	/* The recording's events that a thread causes itself, by tid and then in order. */
	VEC(struct task_event) events;
	/* By history. */
	VEC(struct process) processes;
	/* From a tid and a history to the stack that had it last. */
	struct map latest;
};

static int compare_events(const void *left, const void *right)
{
	const struct task_event *a = left, *b = right;

	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->index, b->index);
}

static bool list_events(struct judge *judge)
{
	const struct recording *recording = judge->watch->run->recording;

	for (uint32_t i = 0; i < recording->events.count; i++) {
		const struct event *event = &recording->events.items[i];

		if ((event->kind == EVENT_EXIT || event->kind == EVENT_EXEC ||
		     (event->kind == EVENT_MAP && event->map.kind == MAP_KIND_FILE)) &&
		    !vec_push(&judge->events, (struct task_event){ event->tid, i }))
			return false;
	}
	vec_sort(&judge->events, compare_events);
	return true;
}

/* The record of the thread's exit; NULL if there is none, or if it is seen to have run on. */
static const struct event *exit_after(const struct judge *judge, struct scene scene)
{
	const struct task_event *events = judge->events.items;
	struct task_event first = { scene.thread->tid, scene.fragment->first_event };

	for (size_t i = bisect(at, judge->events.count, compare_events(&events[at], &first) < 0);
	     first.tid > 0 && i < judge->events.count && events[i].tid == first.tid; i++) {
		const struct event *event =
			&judge->watch->run->recording->events.items[events[i].index];

		if (event->kind == EVENT_EXIT)
			return event;
		if (events[i].index >= scene.fragment->end_event)
			break;
	}
	return NULL;
}

/* Without the kernel's prefix. */
static const char *syscall_of(const struct run_options *run, const struct trap *trap)
{
	struct placement place;
	struct code_span span;
	const char *name;
	uint64_t end;

	if (!trap->depth || trap->number != EXCEPTION_CALL ||
	    scene_find(run, trap->scene, trap->address - 4, &place))
		return NULL;
	end = trap->address - place.bias;
	if (code_span_at(place.code, end - 4, &span))
		return NULL;
	name = syscall_function(place.code, end - MIN(end - span.start, 4 * SYSCALL_INSTRUCTIONS),
				end);
	return name ? strchr(name, '_') + 1 : NULL;
}

static bool calls(const struct ending *ending, const char *name)
{
	return ending->syscall && strcmp(ending->syscall, name) == 0;
}

static bool sends_signal(const struct ending *ending)
{
	return calls(ending, "kill") || calls(ending, "tkill") || calls(ending, "tgkill");
}

/* The constant that was passed to raise(), kill() or pthread_kill(), or 0. */
static unsigned signal_sent(const struct run_options *run, const struct ending *ending)
{
	for (size_t i = 1; i < MIN(ending->stack.frames.count, SIGNALLING_FRAMES); i++) {
		uint64_t call = ending->stack.frames.items[i].address;
		/* The registers that later instructions may have written. */
		uint32_t written = 0;

		for (uint64_t back = 1; call && back <= ARGUMENT_INSTRUCTIONS; back++) {
			uint32_t word = scene_word(run, ending->scene, call - 4 * back);

			/* A branch; MOVZ of 1 to 31 to w1, or for raise() to w0. */
			if ((word & 0x1c000000) == 0x14000000)
				break;
			if ((word & 0xfffffc1e) == 0x52800000 && bit_field(word, 9, 5) &&
			    !(written >> (word & 1) & 1) && ((word & 1) || !calls(ending, "kill")))
				return bit_field(word, 9, 5);
			written |= 1U << bit_field(word, 4, 0);
		}
	}
	return 0;
}

bool finding_is_evident(const struct run_options *run, const struct finding *finding)
{
	uint32_t word;

	if (finding->role || finding->signal || finding->is_wild)
		return true;
	word = scene_word(run, finding->scene, finding->trap.address);
	/* BRK; UDF. */
	return (word & 0xffe0001f) == 0xd4200000 || (word && word <= 0xffff);
}

/* The last system call may be an exit, or a filter may hide all that came after the trace. */
static bool hides_end(const struct ending *ending)
{
	return !ending->trap.depth || ending->trap.number == EXCEPTION_INSTRUCTION_FAULT ||
	       (ending->trap.number == EXCEPTION_CALL && !ending->syscall);
}

static void set_state(const struct judge *judge, struct ending *ending)
{
	ending->syscall = syscall_of(judge->watch->run, &ending->trap);
	if (calls(ending, "exit") || calls(ending, "exit_group"))
		ending->state = "exited";
	else if (!ending->has_exited && !exit_after(judge, ending->scene))
		ending->state = "running";
	else if (hides_end(ending))
		ending->state = "ended";
	else
		ending->state = sends_signal(ending) ? "signalled" : "killed";
}

static bool has_ended(const struct ending *ending)
{
	return strcmp(ending->state, "running") != 0;
}

/* False when memory runs out. */
static bool suspect_signal(const struct run_options *run, struct ending *ending)
{
	struct finding *finding = &ending->suspicion;
	unsigned signal = has_ended(ending) && sends_signal(ending) ? signal_sent(run, ending) : 0;

	if (finding->scene.thread || !(CRASH_SIGNALS >> signal & 1))
		return true;
	*finding = (struct finding){ .scene = ending->trap.scene,
				     .trap = ending->trap,
				     .stack = finding->stack,
				     .order = ending->order,
				     .signal = signal };
	finding->stack.frames.count = 0;
	finding->stack.omitted_frames = ending->stack.omitted_frames;
	return vec_append(&finding->stack.frames, ending->stack.frames.items,
			  ending->stack.frames.count);
}

/* Whether its handler never came back, and did more than be killed on the way. */
static bool stays_in_handler(const struct ending *ending)
{
	return ending->suspicion.handling == HANDLING_UNDER_WAY && ending->trap.depth &&
	       ending->trap.number == EXCEPTION_CALL;
}

static bool is_plain_fault(const struct judge *judge, const struct ending *ending)
{
	return ending->suspicion.scene.thread && !stays_in_handler(ending) &&
	       !finding_is_evident(judge->watch->run, &ending->suspicion);
}

static bool count_ending(struct judge *judge, struct ending *ending)
{
	struct process *process;

	set_state(judge, ending);
	if (!vec_extend(&judge->processes, (size_t)ending->scene.thread->history + 1) ||
	    !suspect_signal(judge->watch->run, ending))
		return false;
	process = &judge->processes.items[ending->scene.thread->history];
	process->exit_calls += calls(ending, "exit_group");
	if (is_plain_fault(judge, ending))
		process->plain_faults++;
	else if (ending->suspicion.scene.thread)
		process->has_other_crash = true;
	else if (ending->trap.number == EXCEPTION_CALL &&
		 (!ending->syscall || sends_signal(ending)))
		process->unknown_call = MAX(process->unknown_call, ending->order);
	return true;
}

static const char *doubt_plain_fault(const struct judge *judge, const struct ending *ending,
				     const struct process *process)
{
	const struct event *exit = exit_after(judge, ending->scene);
	uint64_t time_ns = ending->scene.fragment->time_ns;

	if (process->plain_faults > 1)
		return "several threads of the process end in a fault, and all but one may have been killed while a page was fetched";
	if (process->unknown_call > ending->order)
		return "another thread may have ended the process while a page was fetched for this one";
	if (exit && time_ns && exit->time_ns > time_ns + MAX_EXIT_DELAY_NS)
		return "the thread exited over a second later, so this may be a page fault after which it was not traced";
	return NULL;
}

static bool is_crash(const struct judge *judge, struct ending *ending)
{
	const struct process *process = &judge->processes.items[ending->scene.thread->history];
	struct finding *finding = &ending->suspicion;

	if (!finding->scene.thread || finding->role)
		return finding->scene.thread;
	if (stays_in_handler(ending)) {
		if (!has_ended(ending))
			finding->doubt =
				"the recording ends while its handler runs, which may yet have returned";
		return true;
	}
	if (!has_ended(ending) || (!ending->has_exited && ending->scene.fragment->lost_after))
		return false;
	if (!is_plain_fault(judge, ending))
		return !process->exit_calls || (!finding->handling && !finding->signal);
	finding->doubt = doubt_plain_fault(judge, ending, process);
	return !process->exit_calls && !process->has_other_crash;
}

/* Each name of a thread has a stack of its own, and only the last has its end. */
static bool find_latest(struct judge *judge)
{
	const struct watched_stack *watched = judge->watch->watched.items;

	for (uint32_t i = 0; i < judge->watch->watched.count; i++) {
		const struct thread *thread = watched[i].ending.scene.thread;
		uint32_t latest;

		if (!thread || thread->tid <= 0)
			continue;
		latest = map_get(&judge->latest, (uint32_t)thread->tid, thread->history);
		if ((latest == MAP_NONE ||
		     watched[latest].ending.order < watched[i].ending.order) &&
		    !map_put(&judge->latest, (uint32_t)thread->tid, thread->history, i))
			return false;
	}
	return true;
}

static bool counts(const struct judge *judge, uint32_t index)
{
	const struct ending *ending = &judge->watch->watched.items[index].ending;
	const struct thread *thread = ending->scene.thread;

	if (!thread || thread->tid <= 0 || ending->scene.source->fixed_pid != ID_UNKNOWN)
		return ending->stack.frames.count;
	return map_get(&judge->latest, (uint32_t)thread->tid, thread->history) == index;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return a->order != b->order ? COMPARE(a->order, b->order) : COMPARE(a->role, b->role);
}

bool verdict_reach(struct watch *watch)
{
	struct judge judge = { .watch = watch };
	bool ok = list_events(&judge) && find_latest(&judge);

	for (uint32_t i = 0; ok && i < watch->watched.count; i++)
		ok = !counts(&judge, i) || count_ending(&judge, &watch->watched.items[i].ending);
	for (uint32_t i = 0; ok && i < watch->watched.count; i++) {
		struct ending *ending = &watch->watched.items[i].ending;

		if (ending->state && is_crash(&judge, ending) &&
		    (ok = vec_push(&watch->crashes, ending->suspicion)))
			ending->suspicion.stack = (struct kept_stack){ 0 };
	}
	vec_sort(&watch->crashes, compare_findings);
	vec_deinit(&judge.events);
	vec_deinit(&judge.processes);
	map_deinit(&judge.latest);
	return ok;
}
