/* The whole terminal, as a grid of cells and a source of keys. The only user of ncurses. */
#ifndef CLI_TUI_TERMINAL_H
#define CLI_TUI_TERMINAL_H

#include "output/view.h"

/* A key is a byte, or one of these. */
enum key {
	PRESSED_NOTHING = 0x100,
	/* The terminal has gone. */
	PRESSED_HANGUP,
	PRESSED_RESIZE,
	PRESSED_ENTER,
	PRESSED_ESCAPE,
	PRESSED_BACKSPACE,
	PRESSED_BACK_TAB,
	PRESSED_UP,
	PRESSED_DOWN,
	PRESSED_LEFT,
	PRESSED_RIGHT,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_HOME,
	PRESSED_END,
	PRESSED_HELP,
};

/* A part of one row of the screen, and how to draw in it. */
struct field {
	size_t row, column, width;
	/* How many of the text's columns to leave out at its start. */
	size_t skip;
	/* The text is the end of a longer one, so a mark goes before it. */
	bool lacks_start;
	enum style style;
	bool reversed;
};

/*
 * Returns why the terminal cannot be had, or NULL. Until it is closed, a signal that ends the
 * program first puts it back as it was.
 */
const char *terminal_open(bool color);
/* May be called at any time, and again. */
void terminal_close(void);

size_t terminal_rows(void);
size_t terminal_columns(void);

/* How many columns @text takes. */
size_t terminal_width(const char *text);
void terminal_clear(void);
/* Fills @field with @text and spaces. Text that is cut ends in a mark; what cannot show is "?". */
void terminal_put(struct field field, const char *text);
void terminal_show(void);

/* A byte or an enum key; PRESSED_NOTHING if none came in time, or it is of no use. */
int terminal_key(int wait_ms);

#endif
