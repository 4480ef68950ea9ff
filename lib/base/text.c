/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/text.h"

/* The length of the valid UTF-8 character at `text`, or 0. */
static size_t utf8_get(const char *text, uint32_t *ret_code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;

	if (bytes[0] < 0x80) {
		*ret_code = bytes[0];
		return 1;
	}
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return 0;
	*ret_code = code;
	return length;
}

static char *utf8_put(char *out, uint32_t code)
{
	int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	*out++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
	while (more--)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return out;
}

static void buffer_replace(struct p2p_buffer *buffer, char *data, char *end)
{
	*end = '\0';
	free(buffer->data);
	*buffer = (struct p2p_buffer){ data, (size_t)(end - data) };
}

static int decode_utf16(struct p2p_buffer *buffer, bool big_endian)
{
	const uint8_t *in = (const uint8_t *)buffer->data;
	char *data = malloc(buffer->size / 2 * 3 + 1), *out = data;
	uint32_t high = 0;

	if (!data)
		return -ENOMEM;
	for (size_t i = 0; i + 1 < buffer->size; i += 2) {
		uint32_t unit = in[i + !big_endian] << 8 | in[i + big_endian];

		if (unit >= 0xdc00 && unit < 0xe000 && high)
			out = utf8_put(out, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
		else if (unit != 0xfeff && (unit < 0xd800 || unit >= 0xe000))
			out = utf8_put(out, unit);
		high = unit >= 0xd800 && unit < 0xdc00 ? unit : 0;
	}
	buffer_replace(buffer, data, out);
	return 0;
}

int p2p_text_decode(struct p2p_buffer *buffer)
{
	const char *in = buffer->data;

	if (startswith(in, "\xef\xbb\xbf")) {
		buffer->size -= 3;
		memmove(buffer->data, in + 3, buffer->size + 1);
		return 0;
	}
	if (buffer->size < 2)
		return 0;
	if (startswith(in, "\xff\xfe") || (buffer->size > 3 && in[0] && !in[1] && in[2] && !in[3]))
		return decode_utf16(buffer, false);
	if (startswith(in, "\xfe\xff") || (buffer->size > 3 && !in[0] && in[1] && !in[2] && in[3]))
		return decode_utf16(buffer, true);
	return 0;
}

int p2p_text_normalize(struct p2p_buffer *buffer)
{
	int r = p2p_text_decode(buffer);
	if (r < 0)
		return r;

	char *data = malloc(2 * buffer->size + 1), *out = data;
	if (!data)
		return -ENOMEM;
	for (size_t i = 0; i < buffer->size;) {
		uint32_t code = (uint8_t)buffer->data[i];
		size_t length = utf8_get(buffer->data + i, &code);

		i += MAX(length, 1);
		if (code == 0xa0)
			code = ' ';
		else if (code >= 0x80 && code < 0xa0)
			code = '?'; /* Windows-1252 punctuation, which YAML takes for controls */
		if (code != 0xfeff && code != 0x200b)
			out = utf8_put(out, code);
	}
	buffer_replace(buffer, data, out);
	return 0;
}

static bool is_printable(uint32_t code)
{
	return code >= ' ' && !(code >= 0x7f && code < 0xa0) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

size_t p2p_text_escape(char *out, size_t size, const char *text)
{
	size_t total = 0, written = 0;

	while (*text) {
		uint32_t code = 0;
		size_t length = utf8_get(text, &code);
		const char *piece = text;
		char escape[5];

		if (length && is_printable(code)) {
			text += length;
		} else {
			length = (size_t)snprintf(escape, sizeof(escape), "\\x%02x",
						  (uint8_t)*text++);
			piece = escape;
		}
		total += length;
		if (total < size) {
			memcpy(out + written, piece, length);
			written = total;
		}
	}
	if (size)
		out[written] = '\0';
	return total;
}

char *p2p_text_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((uint8_t)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

int p2p_word_index(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (strcasecmp(words[i], word) == 0)
			return i;
	return -1;
}

/* Levenshtein's, over the first characters of each. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[64], columns = strnlen(b, ELEMENTS(row) - 1);

	for (size_t j = 0; j <= columns; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < ELEMENTS(row); i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= columns; j++) {
			size_t change =
				diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(change, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[columns];
}

struct p2p_hint p2p_word_hint(const char *const *words, const char *word)
{
	const char *nearest = words[0] ?: "";
	struct p2p_hint hint;
	size_t count = 0;

	for (; words[count]; count++)
		if (edit_distance(words[count], word) < edit_distance(nearest, word))
			nearest = words[count];

	size_t used = (size_t)snprintf(hint.text, sizeof(hint.text), "did you mean '%s'?", nearest);
	for (size_t i = 0; count > 1 && count <= 12 && i < count && used < sizeof(hint.text); i++)
		used += (size_t)snprintf(hint.text + used, sizeof(hint.text) - used, "%s%s%s",
					 i ? ", " : " (valid: ", words[i], words[i + 1] ? "" : ")");
	return hint;
}
