/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <iconv.h>

#include "base/encoding.h"

static int convert_utf16(struct p2p_buffer *buffer, struct p2p_error *err)
{
	size_t in_left = buffer->size;
	size_t out_left = buffer->size / 2 * 3; /* two bytes become three at most */
	AUTO(freep) char *data = calloc(1, out_left + 1);
	if (!data)
		return p2p_fail_memory(err);

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return p2p_fail(err, -errno, "cannot convert UTF-16 (%m); save the file as UTF-8");

	char *in = buffer->data, *out = data;
	iconv(converter, &in, &in_left, &out, &out_left);
	iconv_close(converter);
	if (in_left)
		return p2p_fail(err, -EINVAL, "marked as UTF-16, but damaged or cut at byte %zu",
				buffer->size - in_left);
	free(buffer->data);
	buffer->size = (size_t)(out - data);
	buffer->data = STEAL(data);
	return 0;
}

static void replace_all(struct p2p_buffer *buffer, const char *character, const char *replacement)
{
	const char *in = buffer->data, *end = in + buffer->size, *found;
	char *out = buffer->data;

	/* Most text is ASCII, which memchr() rules out many times faster than memmem(). */
	if (!memchr(in, character[0], buffer->size))
		return;
	while ((found = memmem(in, (size_t)(end - in), character, strlen(character)))) {
		memmove(out, in, (size_t)(found - in));
		out = stpcpy(out + (found - in), replacement);
		in = found + strlen(character);
	}
	memmove(out, in, (size_t)(end - in) + 1);
	buffer->size -= (size_t)(in - out);
}

int p2p_text_decode(struct p2p_buffer *buffer, struct p2p_error *err)
{
	if (startswith(buffer->data, "\xff\xfe") || startswith(buffer->data, "\xfe\xff")) {
		int r = convert_utf16(buffer, err);
		if (r < 0)
			return r;
	}
	replace_all(buffer, "\xef\xbb\xbf", ""); /* the mark; joined files have one each */
	replace_all(buffer, "\xe2\x80\x8b", ""); /* zero-width space */
	replace_all(buffer, "\xc2\xa0", " ");    /* no-break space */
	return 0;
}
