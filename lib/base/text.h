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

/* Returns the length of the UTF-8 character at `text`, or 0 if it is not valid. */
size_t p2p_utf8_decode(const char *text, uint32_t *ret_code);

/* How many terminal columns the text takes. */
size_t p2p_text_width(const char *text);

/* How many bytes of the text fit in `columns`, and how many columns those take. */
size_t p2p_text_fit(const char *text, size_t columns, size_t *ret_width);

/*
 * Copies text, spelling controls, direction overrides and invalid UTF-8 as \xNN. Returns the
 * length of the whole result, as snprintf() does. It never cuts a character.
 */
size_t p2p_text_escape(char *out, size_t size, const char *text);

/* Cuts trailing white space off in place, and returns the text after its leading blanks. */
char *p2p_text_trim(char *text);

/* The index of a word, in any case, in a NULL-terminated list; or -1. */
int p2p_word_index(const char *const *words, const char *word);

/* For a misspelt word: "did you mean" the nearest in the list, and the list itself if short. */
struct p2p_hint {
	char text[320];
};
struct p2p_hint p2p_word_hint(const char *const *words, const char *word);
