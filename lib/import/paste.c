/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/paste.h"
#include "base/encoding.h"

/* `in` is at the "[" or "(" after an escape character. Returns what follows the sequence. */
static const char *skip_escape_sequence(const char *in, const char *end)
{
	in++;
	in += strspn(in, "0123456789;?");
	if (in < end)
		in++; /* the final letter */
	return in;
}

/* Drops terminal colours, makes no-break spaces plain, and turns CR, CR LF and NUL into LF. */
static void normalize_characters(struct p2p_buffer *text)
{
	const char *in = text->data;
	const char *end = in + text->size;
	char *out = text->data;

	while (in < end) {
		char byte = *in++;

		if (byte == '\x1b' && (*in == '[' || *in == '(')) {
			in = skip_escape_sequence(in, end);
		} else if (byte == '\xc2' && *in == '\xa0') {
			in++;
			*out++ = ' ';
		} else if (byte == '\r' || byte == '\0' || byte == P2P_FILE_SEPARATOR) {
			in += strspn(in, "\r");
			if (*in == '\n')
				in++;
			*out++ = '\n';
		} else {
			*out++ = byte;
		}
	}
	*out = '\0';
	text->size = (size_t)(out - text->data);
}

/* Drops the indentation of each line, and the quoting that mail and forums put before it. */
static void strip_line_prefixes(struct p2p_buffer *text)
{
	char *out = text->data;
	bool line_start = true;

	for (size_t i = 0; i < text->size; i++) {
		char byte = text->data[i];

		if (line_start && (byte == ' ' || byte == '\t' || byte == '>' || byte == '`'))
			continue;
		line_start = byte == '\n';
		*out++ = byte;
	}
	*out = '\0';
	text->size = (size_t)(out - text->data);
}

/* Markdown editors put a backslash before punctuation. "\-" stays, as lspci -t draws with it. */
static void strip_markdown_escapes(struct p2p_buffer *text)
{
	char *out = text->data;

	for (const char *in = text->data; *in; in++) {
		if (in[0] == '\\' && in[1] == '\\')
			*out++ = *in++; /* JSON's way to write one backslash */
		else if (in[0] == '\\' && in[1] && strchr("[]()<>_*#+|!.=~", in[1]))
			in++;
		*out++ = *in;
	}
	*out = '\0';
	text->size = (size_t)(out - text->data);
}

int p2p_paste_clean(struct p2p_buffer *text, struct p2p_error *err)
{
	int r = p2p_text_decode(text);
	if (r < 0)
		return p2p_fail(err, r, "%s", p2p_text_strerror(r));
	normalize_characters(text);
	strip_markdown_escapes(text);
	strip_line_prefixes(text);
	return 0;
}

const char *p2p_paste_copy_line(const char *text, char *line, size_t size)
{
	const char *end = strchrnul(text, '\n');
	size_t length = MIN((size_t)(end - text), size - 1);

	memcpy(line, text, length);
	line[length] = '\0';
	return *end ? end + 1 : end;
}

bool p2p_paste_has_line(const char *text, bool (*test)(const char *line))
{
	char line[256];

	while (*text) {
		text = p2p_paste_copy_line(text, line, sizeof(line));
		if (test(p2p_text_trim(line)))
			return true;
	}
	return false;
}

bool p2p_paste_starts_with_timestamp(const char *text)
{
	const char *end = strchr(text, ']');

	if (text[0] != '[' || !end || end - text < (ptrdiff_t)strlen("[0.000000"))
		return false;
	return strspn(end - 4, "0123456789") == 4;
}
