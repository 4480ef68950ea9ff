/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "base/encoding.h"
#include "import/paste.h"

#define MAX_LINES 8000000 /* 256 MiB of bug reports have fewer */

/* `in` is at an escape character that "[" or "(" follows. Returns what follows the sequence. */
static const char *skip_terminal_sequence(const char *in)
{
	in += 2;
	in += strspn(in, "0123456789;?");
	return *in ? in + 1 : in;
}

/*
 * Drops terminal colours, and the backslash that Markdown editors put before punctuation. "\-"
 * stays, because lspci -t draws with it.
 */
static void drop_escapes(char *line)
{
	char *out = strpbrk(line, "\x1b\\");

	if (!out)
		return;
	for (const char *in = out; *in;) {
		if (in[0] == '\x1b' && (in[1] == '[' || in[1] == '(')) {
			in = skip_terminal_sequence(in);
			continue;
		}
		if (in[0] == '\\' && in[1] == '\\')
			*out++ = *in++; /* JSON's way to write one backslash */
		else if (in[0] == '\\' && in[1] && strchr("[]()<>_*#+|!.=~", in[1]))
			in++;
		*out++ = *in++;
	}
	*out = '\0';
}

/* Ends the line at `line` with NUL, and returns the start of the next. */
static char *cut_line(char *line)
{
	char *end = line + strcspn(line, "\r\n");
	char *next = end + strspn(end, "\r");

	if (next == end || *next == '\n')
		next++;
	*end = '\0';
	return next;
}

int p2p_paste_clean(struct p2p_buffer *text, struct p2p_error *err)
{
	int r = p2p_text_decode(text, err);
	if (r < 0)
		return r;

	char *out = text->data;
	const char *end = text->data + text->size;
	bool after_blank = true;
	size_t lines = 0;
	for (char *line = text->data, *next; line < end; line = next) {
		next = cut_line(line);
		drop_escapes(line);
		/* Mail and forums quote with ">", and fence code with "`". */
		line = p2p_text_trim(line + strspn(line, " \t>`"));

		size_t length = strlen(line);
		if (length || !after_blank)
			out = (char *)memmove(out, line, length + 1) + length + 1;
		after_blank = length == 0;
		while (after_blank && next < end && (!*next || isspace((uint8_t)*next)))
			next++;
		if (++lines > MAX_LINES)
			return p2p_fail(err, -E2BIG, "more than the limit of %d lines", MAX_LINES);
	}
	/* The last line's NUL is the byte after the buffer, unless that line is blank. */
	text->size = (size_t)(out - text->data) - !after_blank;
	text->data[text->size] = '\0';
	return 0;
}

bool p2p_paste_starts_with_timestamp(const char *text)
{
	const char *end = text[0] == '[' ? strchr(text, ']') : NULL;

	if (!end || end - text < (ptrdiff_t)strlen("[0.000000"))
		return false;
	/* Jobs print "[2025-02-23 16:24:18.123456]" and "[E ProcessGroupNCCL.cpp:1182]". */
	return strspn(end - 4, "0123456789") == 4 && end[-5] != ':' && text[5] != '-';
}
