/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "base/lines.h"

static void end_line(struct p2p_lines *lines, p2p_line_handler *handle, void *userdata)
{
	lines->text[lines->length] = '\0';
	lines->length = 0;
	handle(lines->text, userdata);
}

ssize_t p2p_lines_read(struct p2p_lines *lines, int fd, p2p_line_handler *handle, void *userdata)
{
	char bytes[4096];
	ssize_t count = read(fd, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < count; i++) {
		if (bytes[i] == '\n')
			end_line(lines, handle, userdata);
		else if (lines->length < sizeof(lines->text) - 1)
			lines->text[lines->length++] = bytes[i];
	}
	if (count == 0 && lines->length)
		end_line(lines, handle, userdata);
	return count;
}
