/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"

#define P2P_MAX_LINE 8192 /* no line of any format we read is longer */

/* A line of this character parts files that are read as one text. No cleaned text has it. */
#define P2P_FILE_SEPARATOR '\x1c'

/* Undoes what terminals, editors, mail and forums do to text. It leaves UTF-8 with LF line ends. */
int p2p_paste_clean(struct p2p_buffer *text, struct p2p_error *err);

/* Whether `test` holds for some line. It is given the line's first 255 bytes, trimmed. */
bool p2p_paste_has_line(const char *text, bool (*test)(const char *line));

/*
 * Copies as much of the line at `text` as fits. Returns the start of the next, or the text's end.
 */
const char *p2p_paste_copy_line(const char *text, char *line, size_t size);

/* "[   12.345678] " or "[Sun Feb 23 16:24:18 2025] ", as dmesg writes them. */
bool p2p_paste_starts_with_timestamp(const char *text);
