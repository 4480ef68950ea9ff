/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "import/words.h"

void p2p_words_split(struct p2p_words *words, const char *line)
{
	char *rest = words->text;

	snprintf(words->text, sizeof(words->text), "%s", line);
	words->count = 0;

	/* A launcher's prefix may have no space after it: "[default0]:", "[1,0]<stdout>:". */
	for (char *colon = words->text; (colon = strchr(colon, ':')); colon++)
		if (colon > words->text && strchr("]>", colon[-1]))
			*colon = ' ';
	for (const char *word; (word = strsep(&rest, " \t"));)
		if (word[0])
			words->items[words->count++] = word;
}

size_t p2p_words_find(const struct p2p_words *words, const char *word)
{
	size_t index = 0;

	while (index < words->count && !streq(words->items[index], word))
		index++;
	return index;
}
