/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix/kernel-cmdline.h"
#include "fix/files.h"

static struct p2p_cmdline parse(struct p2p_arena *arena, const char *text)
{
	struct p2p_strings lines = p2p_split(arena, text, '\n'), content = {};

	EACH(line, lines)
		if (!p2p_line_is_comment(*line))
			P2P_APPEND(arena, content, *line);
	return p2p_cmdline_parse(arena, p2p_join(arena, content, " "));
}

/* The line that new parameters go on: that with a bare --, else the last with any. */
static size_t last_line_for_kernel(struct p2p_arena *arena, struct p2p_strings lines)
{
	size_t last = lines.count - 1;

	for (size_t i = 0; i < lines.count; i++) {
		struct p2p_cmdline parameters = p2p_cmdline_parse(arena, lines.items[i]);

		if (p2p_line_is_comment(lines.items[i]) || !parameters.count)
			continue;
		last = i;
		if (parameters.items[parameters.count - 1].for_init)
			break;
	}
	return last;
}

static const char *apply(struct p2p_arena *arena, const char *text, struct p2p_edit edit)
{
	struct p2p_strings lines = p2p_split(arena, text, '\n');
	size_t last = last_line_for_kernel(arena, lines);
	const struct p2p_edit removals = { .remove = edit.remove };

	for (size_t i = 0; i < lines.count && i <= last; i++) {
		struct p2p_cmdline parameters = p2p_cmdline_parse(arena, lines.items[i]);
		const char *new = p2p_join(
			arena, p2p_edit_apply(arena, i == last ? &edit : &removals, parameters),
			" ");

		if (!p2p_line_is_comment(lines.items[i]) &&
		    !streq(p2p_cmdline_text(arena, parameters), new))
			lines.items[i] = new;
	}
	return p2p_join(arena, lines, "\n");
}

const char *p2p_kernel_cmdline_edit(struct p2p_arena *arena, const char *text, struct p2p_goal goal)
{
	return apply(arena, text, p2p_edit_make(arena, parse(arena, text), goal));
}

const char *p2p_kernel_cmdline_revert(struct p2p_arena *arena, const char *text, const char *before,
				      const char *after)
{
	if (streq(text, after))
		return before;
	return apply(arena, text,
		     p2p_edit_reverse(arena, parse(arena, before), parse(arena, after),
				      parse(arena, text)));
}
