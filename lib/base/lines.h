/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Splits what a pipe delivers into lines. */

#include "base/macro.h"

struct p2p_lines {
	char text[16384]; /* a longer line is cut short */
	size_t length;
};

typedef void p2p_line_handler(char *line, void *userdata);

/* Reads once, and hands on each line that is then complete. Returns what read() did. */
ssize_t p2p_lines_read(struct p2p_lines *lines, int fd, p2p_line_handler *handle, void *userdata);
