/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <langinfo.h>
#include <stdio.h>

#include "base/text.h"
#include "terminal.h"

static const char *escape(const char *sequence)
{
	const char *no_colour = getenv("NO_COLOR");

	return isatty(STDOUT_FILENO) && !(no_colour && no_colour[0]) &&
			       !streq(getenv("TERM"), "dumb")
		       ? sequence
		       : "";
}

const char *colour_of(const char *word)
{
	if (streq(word, "ok") || streq(word, "direct"))
		return escape("\x1b[1;32m");
	if (streq(word, "fail") || streq(word, "redirected"))
		return escape("\x1b[1;31m");
	return streq(word, "warn") || streq(word, "unknown") ? escape("\x1b[1;33m") : "";
}

const char *bold(void)
{
	return escape("\x1b[1m");
}

const char *dim(void)
{
	return escape("\x1b[2m");
}

const char *plain(void)
{
	return escape("\x1b[0m");
}

bool terminal_is_utf8(void)
{
	return streq(nl_langinfo(CODESET), "UTF-8");
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += starts_character(*text);
	return width;
}

void print_cell(const char *text, size_t width)
{
	bool cut = text_width(text) > width;
	size_t used = 0, room = cut && width ? width - 1 : width;

	for (; *text && (used < room || !starts_character(*text)); text++) {
		used += starts_character(*text);
		putchar(*text);
	}
	printf("%-*s", (int)(width - used), cut && width ? "~" : "");
}

void print_folded(const char *text, size_t column, size_t indent)
{
	for (bool fresh = true; *text;) {
		bool verbatim = startswith(text, "\n ");
		size_t length = verbatim ? 1 + strcspn(text + 1, "\n") : strcspn(text, " \n");

		if (verbatim) {
			printf("\n%*s%s%.*s%s", (int)indent, "", bold(), (int)length - 1, text + 1,
			       plain());
			column = COLUMNS;
		} else if (length) {
			if (!fresh && column + 1 + length >= COLUMNS) {
				printf("\n%*s", (int)indent, "");
				column = indent;
				fresh = true;
			}
			column += (size_t)printf("%s%.*s", fresh ? "" : " ", (int)length, text);
		}
		fresh &= !length;
		text += MAX(length, 1);
	}
	putchar('\n');
}
