/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/macro.h"

/* File content. The byte after it is NUL. */
struct p2p_buffer {
	char *data;
	size_t size;
};

static inline void p2p_buffer_done(struct p2p_buffer *buffer)
{
	free(STEAL(buffer->data));
}

/* Converts UTF-16, with or without a byte-order mark, to UTF-8, and drops a UTF-8 mark. */
int p2p_text_decode(struct p2p_buffer *buffer);

/* As p2p_text_decode(). Also reads stray bytes as Latin-1, and no-break spaces as spaces. */
int p2p_text_normalize(struct p2p_buffer *buffer);

/*
 * Copies text, spelling controls, direction overrides and invalid UTF-8 as \xNN. Returns the
 * length of the whole result, as snprintf() does. It never cuts a character.
 */
size_t p2p_text_escape(char *out, size_t size, const char *text);

char *p2p_text_trim(char *text);

/* The index of a word, in any case, in a NULL-terminated list; or -1. */
int p2p_word_index(const char *const *words, const char *word);

/* Advice on a word that is not in the list: the nearest one, and the rest if they are few. */
struct p2p_hint {
	char text[320];
};
struct p2p_hint p2p_word_hint(const char *const *words, const char *word);
