#include "tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

/* How long the rest of an escape sequence may take; Esc itself is answered after that. */
#define ESCAPE_DELAY_MS 25
#define CONTROL(letter) ((letter)&0x1f)

static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2,
				     SIGXCPU, SIGABRT, SIGBUS,	SIGFPE,	 SIGILL,  SIGSEGV };

static struct {
	SCREEN *screen;
	FILE *keyboard;
	bool color;
	struct sigaction actions[COUNT_OF(fatal_signals)];
	/* All that a signal handler needs to undo, as it cannot call ncurses. */
	struct termios modes;
	char farewell[256];
	/* A handler, perhaps on another thread, is ending the program. */
	atomic_bool is_ending;
} terminal;

static void restore_and_pass_on(int number, siginfo_t *info, void *context)
{
	terminal.is_ending = true;
	(void)!write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell));
	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		if (fatal_signals[i] != number)
			continue;
		sigaction(number, &terminal.actions[i], NULL);
		if (terminal.actions[i].sa_flags & SA_SIGINFO)
			terminal.actions[i].sa_sigaction(number, info, context);
		else
			(void)raise(number);
	}
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_sigaction = restore_and_pass_on, .sa_flags = SA_SIGINFO };

	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &terminal.actions[i]);
		if (terminal.actions[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

static void release(void)
{
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
		sigaction(fatal_signals[i], &terminal.actions[i], NULL);
	if (terminal.keyboard != stdin)
		(void)fclose(terminal.keyboard);
}

static void compose_farewell(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	size_t used = 0;

	for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);
		/* A delay, as in "$<2>", is not for the terminal to see. */
		size_t length = sequence ? strcspn(sequence, "$") : 0;

		if (length && used + length < sizeof(terminal.farewell)) {
			memcpy(terminal.farewell + used, sequence, length);
			used += length;
		}
	}
}

const char *terminal_open(bool color)
{
	static const short colors[] = { [STYLE_PATH] = COLOR_CYAN,
					[STYLE_GOOD] = COLOR_GREEN,
					[STYLE_WARNING] = COLOR_YELLOW,
					[STYLE_BAD] = COLOR_RED };

	if (!is_capable_terminal(STDOUT_FILENO) || tcgetattr(STDOUT_FILENO, &terminal.modes))
		return "standard output is not a terminal that can show it";
	/* Standard input may be the recording. */
	terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal.keyboard)
		return "there is no terminal to read keys from";
	(void)setlocale(LC_CTYPE, "");
	catch_signals();
	terminal.screen = newterm(NULL, stdout, terminal.keyboard);
	if (!terminal.screen) {
		release();
		return "ncurses does not know the terminal that TERM names";
	}
	compose_farewell();
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	terminal.color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short style = STYLE_PATH; terminal.color && style <= STYLE_BAD; style++)
		init_pair(style, colors[style], -1);
	return NULL;
}

void terminal_close(void)
{
	if (!terminal.screen)
		return;
	endwin();
	delscreen(terminal.screen);
	terminal.screen = NULL;
	release();
}

size_t terminal_rows(void)
{
	return (size_t)getmaxy(stdscr);
}

size_t terminal_columns(void)
{
	return (size_t)getmaxx(stdscr);
}

/* Reads one character, which the locale can show, and returns its width. */
static size_t read_character(const char **text, wchar_t *ret)
{
	size_t length = mbrtowc(ret, *text, strnlen(*text, MB_CUR_MAX), &(mbstate_t){ 0 });
	bool is_valid = length <= MB_CUR_MAX;

	*text += is_valid ? length : 1;
	if (!is_valid || wcwidth(*ret) < 0)
		*ret = L'?';
	return (size_t)wcwidth(*ret);
}

size_t terminal_width(const char *text)
{
	size_t width = 0;

	for (wchar_t character; *text;)
		width += read_character(&text, &character);
	return width;
}

void terminal_clear(void)
{
	erase();
}

static attr_t attributes_of(struct field field)
{
	attr_t weight = field.style == STYLE_HEADING ? A_BOLD : A_NORMAL;

	if (field.reversed)
		return weight | A_REVERSE;
	if (field.style == STYLE_FAINT)
		return A_DIM;
	return terminal.color && field.style >= STYLE_PATH ? COLOR_PAIR(field.style) : weight;
}

static void put_cut_mark(void)
{
	addwstr(wcwidth(L'…') == 1 ? L"…" : L"~");
}

void terminal_put(struct field field, const char *text)
{
	size_t used = 0, room;
	wchar_t character;

	if (field.row >= terminal_rows() || field.column >= terminal_columns() || !field.width)
		return;
	if (field.width > terminal_columns() - field.column)
		field.width = terminal_columns() - field.column;
	for (size_t skipped = 0; skipped < field.skip && *text;)
		skipped += read_character(&text, &character);
	room = field.width - (field.lacks_start + terminal_width(text) > field.width);
	move((int)field.row, (int)field.column);
	attrset(attributes_of(field));
	if (field.lacks_start && room) {
		put_cut_mark();
		used++;
	}
	while (*text) {
		size_t width = read_character(&text, &character);

		if (used + width > room)
			break;
		addnwstr(&character, 1);
		used += width;
	}
	for (; used < room; used++)
		addch(' ');
	if (room < field.width)
		put_cut_mark();
}

void terminal_show(void)
{
	while (terminal.is_ending)
		pause();
	refresh();
}

static bool has_hung_up(void)
{
	return poll(&(struct pollfd){ .fd = fileno(terminal.keyboard) }, 1, 0) > 0;
}

int terminal_key(int wait_ms)
{
	static const int meanings[][2] = {
		{ KEY_RESIZE, PRESSED_RESIZE },	  { KEY_ENTER, PRESSED_ENTER },
		{ '\r', PRESSED_ENTER },	  { '\n', PRESSED_ENTER },
		{ '\033', PRESSED_ESCAPE },	  { KEY_BACKSPACE, PRESSED_BACKSPACE },
		{ '\b', PRESSED_BACKSPACE },	  { '\177', PRESSED_BACKSPACE },
		{ KEY_BTAB, PRESSED_BACK_TAB },	  { KEY_UP, PRESSED_UP },
		{ KEY_DOWN, PRESSED_DOWN },	  { KEY_LEFT, PRESSED_LEFT },
		{ KEY_RIGHT, PRESSED_RIGHT },	  { KEY_PPAGE, PRESSED_PAGE_UP },
		{ KEY_NPAGE, PRESSED_PAGE_DOWN }, { KEY_HOME, PRESSED_HOME },
		{ KEY_END, PRESSED_END },	  { KEY_F(1), PRESSED_HELP },
	};
	int key;

	timeout(wait_ms);
	key = getch();
	if (key == ERR)
		return has_hung_up() ? PRESSED_HANGUP : PRESSED_NOTHING;
	if (key == CONTROL('L')) {
		clearok(curscr, true);
		return PRESSED_RESIZE;
	}
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (meanings[i][0] == key)
			return meanings[i][1];
	return key < PRESSED_NOTHING ? key : PRESSED_NOTHING;
}
