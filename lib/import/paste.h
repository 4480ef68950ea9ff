/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * Undoes what terminals, editors, mail and forums do to text. It leaves lines that are trimmed,
 * each ending in NUL, with no two blank lines in a row.
 */
int p2p_paste_clean(struct p2p_buffer *text, struct p2p_error *err);

/* Points `line` at each line of a cleaned text. */
#define EACH_LINE(line, text)                                                                      \
	for (char *line = (text).data; (line) < (text).data + (text).size;                         \
	     (line) += strlen(line) + 1)

/* "[   12.345678] " or "[Sun Feb 23 16:24:18 2025] ", as dmesg writes them. */
bool p2p_paste_starts_with_timestamp(const char *text);
