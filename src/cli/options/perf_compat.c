/* The names are those of perf 6.1. docs/perf.md has the commonest. */
#include "options/perf_compat.h"

#include <ctype.h>

#define READERS "report annotate calls script irqs data info dump export"

/* clang-format off */
#define ACCEPT(commands, spellings) { commands, spellings, COMPAT_ACCEPTED, NULL, false }
#define IGNORE(commands, spellings, why) { commands, spellings, COMPAT_IGNORED, why, false }
#define REFUSE(commands, spellings, advice) { commands, spellings, COMPAT_REFUSED, advice, false }
#define RENAME(commands, spellings, name) { commands, spellings, COMPAT_RENAMED, name, false }
/* clang-format on */

#define NO_CALL_CHAINS \
	"a trace holds every call, for `sightline report -g`; samples get no call chains"
#define ASK_PERF "sightline has nothing like it; perf reads the same perf.data"

static const struct perf_option options[] = {
	ACCEPT(READERS, "--stdio --stdio2 -f --force --demangle --demangle-kernel"),
	ACCEPT("report annotate", "-n --show-nr-samples -m --modules"),
	ACCEPT("report", "--skip-empty"),
	ACCEPT("annotate", "--skip-missing -l --print-line"),
	ACCEPT("script", "-a --all-cpus"),
	ACCEPT("record", "-T --timestamp --sample-cpu --no-bpf-event"),
	RENAME(READERS, "--stdio-color", "color"),
	RENAME("annotate", "-s --symbol", "symbols"),

	IGNORE(READERS, "-v --verbose",
	       "`sightline info` says which code was found, where, and what is missing"),
	IGNORE("annotate script", "--tui", "`sightline report --tui` is the terminal view"),
	IGNORE(READERS, "--header -I --show-info", "`sightline info` shows the header"),
	IGNORE("report script", "--ns",
	       "a trace's times are always in nanoseconds; for samples, use --format json or csv"),
	IGNORE("report annotate", "--show-total-period",
	       "a trace has exact counts; for samples, --format json or csv has the period"),
	IGNORE("record", "-v --verbose", "--dry-run shows what would be chosen"),
	IGNORE("record", "--kcore", "the kernel's text is saved whenever the kernel is traced"),
	IGNORE("record", "--switch-events --buildid-all --buildid-mmap --sample-identifier",
	       "sightline chooses the side-band records that decoding needs"),
	IGNORE("record", "-g", NO_CALL_CHAINS),
	{ "record", "--call-graph", COMPAT_IGNORED, NO_CALL_CHAINS, true },

	REFUSE(READERS, "-D --dump-raw-trace --dump-unsorted-raw-trace", "use `sightline dump`"),
	REFUSE(READERS, "--header-only --stats", "use `sightline info`"),
	REFUSE(READERS, "-F --fields -t --field-separator -w --column-widths --pretty",
	       "use --format csv or --format json, and pick the fields from that"),
	REFUSE(READERS, "-q --quiet", "--format csv prints only the rows on standard output"),
	REFUSE(READERS, "--full-source-path -P --full-paths --show-kernel-path",
	       "--format csv and --format json have whole paths"),
	REFUSE(READERS, "--prefix --prefix-strip", "name the folder of the sources with --code"),
	REFUSE(READERS, "--objdump -M --disassembler-style --asm-raw --xed",
	       "`sightline annotate` disassembles by itself, in one style"),
	REFUSE("report", "-g --call-graph",
	       "it takes only caller or callee here; --percent-limit N prunes the tree"),
	REFUSE("report", "-G --inverted -p --parent -x --exclude-other --ignore-callees",
	       "`--callers --symbols FUNCTION` shows who called a function, and `-g callee` inverts the tree"),
	REFUSE("report", "--hierarchy", "use --sort with several keys, or -g"),
	REFUSE("report", "-T", "use --sort tid"),
	REFUSE("report", "--symbol-filter", "use --symbols, with whole names"),
	REFUSE("report", "--mem-mode", "use `sightline data`"),
	REFUSE("report", "--total-cycles", "use --sort block"),
	REFUSE("report", "--source", "use `sightline annotate --source`"),
	REFUSE("report", "-b --branch-stack --branch-history",
	       "`sightline script` lists branches, and `sightline annotate` counts them"),
	REFUSE("report", "--socket-filter", "use --cpu"),
	REFUSE("report", "--time-quantum", "--time keeps one span"),
	REFUSE("report script",
	       "--mmaps --tasks --show-mmap-events --show-task-events --show-switch-events "
	       "--show-lost-events --show-namespace-events --show-cgroup-events "
	       "--show-bpf-events --show-text-poke-events --show-round-events",
	       "use `sightline dump --records`"),
	REFUSE("annotate", "--percent-limit", "--top N shows the N hottest functions"),
	REFUSE("script", "--insn-trace", "use --ranges -F +disasm"),
	REFUSE("script", "--graph-function", "use `sightline report -g --symbols FUNCTION`"),
	REFUSE("script", "--inline", "use `sightline report --inline`"),
	REFUSE("script", "-L --Latency", "`sightline irqs` shows where interrupts were off"),
	REFUSE("script",
	       "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters",
	       "read --format json from your program, or link it with libsightline"),
	REFUSE("report annotate script",
	       "-U --hide-unresolved --disable-order --group --group-sort-idx --ignore-vmlinux "
	       "--max-stack --percent-type --percentage --raw-trace --samples --stitch-lbr "
	       "--show-cpu-utilization --show-on-off-events --show-ref-call-graph --switch-on "
	       "--switch-off --no-demangle --debug-mode -G --hide-call-graph --addr-range "
	       "--deltatime --reltime --guest-code --guestkallsyms --guestmodules --guestmount "
	       "--guestvmlinux --max-blocks --per-event-dump --stop-bt",
	       ASK_PERF),

	REFUSE("record", "-S --snapshot",
	       "it takes no value here; the last snapshot is taken at the end, and -m,SIZE sizes it"),
	REFUSE("record", "--user-regs", "it takes no value here, and adds all of the registers"),
	REFUSE("record", "--all-user", "end the event with u, as in -e cs_etm//u"),
	REFUSE("record", "--all-kernel", "end the event with k, as in -e cs_etm//k"),
	REFUSE("record", "-W --weight", "-d adds the weight, with the data address"),
	REFUSE("record", "--overwrite", "use -S"),
	REFUSE("record", "-i --no-inherit",
	       "start the program yourself, and record its thread with -t"),
	REFUSE("record", "-q --quiet", "its messages go to standard error; add 2>/dev/null"),
	REFUSE("record", "--vmlinux", "give it to `sightline report`"),
	REFUSE("record", "-b --branch-any -j --branch-filter",
	       "a trace holds every branch; `sightline export --to perf` makes branch stacks of it"),
	REFUSE("record",
	       "-B --no-buildid -D --delay -G --cgroup -I --intr-regs -k --clockid -n --no-samples "
	       "-P --period -R --raw-samples -r --realtime -s --stat -u --uid -z "
	       "--compression-level --affinity --aio --all-cgroups --aux-sample --clang-opt "
	       "--clang-path --code-page-size --control --data-page-size --debuginfod "
	       "--exclude-perf --group --kernel-callchains --mmap-flush --namespaces "
	       "--no-buffering --num-thread-synthesize --off-cpu --phys-data --proc-map-timeout "
	       "--running-time --strict-freq --switch-max-files --switch-output "
	       "--switch-output-event --synth --tail-synthesize --threads --timestamp-boundary "
	       "--timestamp-filename --transaction --user-callchains",
	       "sightline has nothing like it; use `perf record`, whose files sightline reads"),
};

/* The spellings are the letters of --itrace. The first row that has the letter counts. */
static const struct perf_option itrace_letters[] = {
	ACCEPT(READERS, "e T"),
	ACCEPT("script", "b"),
	IGNORE("report annotate export", "i", "every instruction is counted, not sampled"),
	IGNORE(READERS, "Z", "trace with no timestamps needs no option"),
	REFUSE("script", "i", "use --ranges -F +disasm, which lists every instruction"),
	REFUSE("script", "c r g G", "use --call-trace or --call-ret-trace"),
	REFUSE(READERS, "c r g G", "use `sightline report -g`"),
	REFUSE(READERS, "b",
	       "`sightline script` lists branches, and `sightline annotate` counts them"),
	REFUSE(READERS, "l L", "`sightline export --to perf` makes branch stacks"),
	REFUSE(READERS, "f m t a M", "`sightline script` and `sightline data` show SPE samples"),
	REFUSE(READERS, "s", "use --time"),
	REFUSE(READERS, "d", "use `sightline dump --packets`"),
};

static const struct {
	const char *names, *advice;
} commands[] = {
	{ "mem c2c", "use `sightline record -d`, then `sightline data`" },
	{ "inject", "trace and jitdump files are read directly; for `inject --itrace`, "
		    "use `sightline export --to perf`, or --to llvm, gcc, autofdo or bolt" },
	{ "buildid-list evlist", "use `sightline info`" },
	{ "buildid-cache", "name the code with --code PATH, or keep it with `sightline archive`" },
	{ "probe", "`sightline probes FILE` lists SDT probes, and "
		   "`sightline record -e sdt_PROVIDER:NAME` records them with no other step" },
	{ "list", "`sightline doctor` says what this machine can record, and "
		  "`sightline probes FILE` lists SDT probes" },
	{ "top", "use `sightline record`, then `sightline report`" },
	{ "timechart", "`sightline export --to perfetto` makes a timeline" },
	{ "ftrace", "`sightline script --call-ret-trace` lists the calls in a trace" },
	{ "stat sched lock kmem kwork kvm trace iostat bench config daemon kallsyms test",
	  "sightline has nothing like it" },
};

static bool has_word(const char *list, const char *word)
{
	while (*list) {
		size_t length = strcspn(list, " ");

		if (strlen(word) == length && memcmp(list, word, length) == 0)
			return true;
		list += length + (list[length] == ' ');
	}
	return false;
}

static const struct perf_option *find(const struct perf_option *perf_options, size_t count,
				      const char *command, const char *spelling)
{
	for (size_t i = 0; i < count; i++)
		if (has_word(perf_options[i].commands, command) &&
		    has_word(perf_options[i].spellings, spelling))
			return &perf_options[i];
	return NULL;
}

/* Steps over what qualifies a letter, as in i100us or e-o+l. */
static const char *skip_qualifiers(char letter, const char *at)
{
	const char *digits = at;

	at += strspn(at, "0123456789");
	if (letter == 'i' && at > digits && *at)
		at += strchr("mun", *at) && at[1] == 's' ? 2 : *at == 'i' || *at == 't';
	while ((*at == '+' || *at == '-') && isalpha((unsigned char)at[1]))
		at += 2;
	return at + strspn(at, ", ");
}

/* That of the letter with the gravest effect. */
static const struct perf_option *perf_compat_itrace(const char *command, const char *letters)
{
	static const struct perf_option plain = ACCEPT(READERS, "--itrace");
	static const struct perf_option unknown =
		REFUSE(READERS, "--itrace", "leave it out: all of the trace is always decoded");
	const struct perf_option *gravest = &plain;

	for (const char *at = letters; at && *at; at = skip_qualifiers(*at, at + 1)) {
		const struct perf_option *compat =
			find(itrace_letters, COUNT_OF(itrace_letters), command, (char[]){ *at, 0 });

		if (!compat)
			return &unknown;
		if (compat->effect > gravest->effect)
			gravest = compat;
	}
	return gravest;
}

const struct perf_option *perf_compat_option(const char *command, const char *spelling,
					     const char *value)
{
	if (strcmp(spelling, "--itrace") == 0 && has_word(READERS, command))
		return perf_compat_itrace(command, value);
	return find(options, COUNT_OF(options), command, spelling);
}

const char *perf_compat_switch(const char *spelling, const char *value)
{
	return strcmp(spelling, "--itrace") == 0 && value && strchr(value, 'T') ?
		       "virtual-timestamps" :
		       NULL;
}

const char *perf_compat_command(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (has_word(commands[i].names, name))
			return commands[i].advice;
	return NULL;
}
