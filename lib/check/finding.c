/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/finding.h"

const char *p2p_remedy_describe(struct p2p_arena *arena, const struct p2p_remedy *remedy)
{
	if (!remedy->command)
		return remedy->text;

	struct p2p_strings lines = p2p_split(arena, remedy->command, '\n');
	return p2p_format(arena, "%s\n  %s", remedy->text, p2p_join(arena, lines, "\n  "));
}

const char *p2p_sentence_add(struct p2p_arena *arena, const char *sentence, const char *more)
{
	int length = (int)strlen(sentence);

	if (length && sentence[length - 1] == '.')
		length--;
	return p2p_format(arena, "%.*s%s", length, sentence, more);
}
