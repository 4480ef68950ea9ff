/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "source/modprobe.h"
#include "base/number.h"

/* A file hides those of its name in later folders; see modprobe.d(5). */
static const char *const folders[] = {
	"/etc/modprobe.d",     "/run/modprobe.d", "/usr/local/lib/modprobe.d",
	"/usr/lib/modprobe.d", "/lib/modprobe.d",
};

/* A backslash at the end of a line continues it. */
static void join_continued_lines(char *text)
{
	char *end = text;

	for (const char *at = text; *at; at++) {
		if (startswith(at, "\\\n"))
			at++;
		else
			*end++ = *at;
	}
	*end = '\0';
}

/* options MODULE OPTION... */
static void parse_line(struct p2p_arena *arena, const char *line, struct p2p_cmdline *options)
{
	if (!startswith(line + strspn(line, " \t"), "options"))
		return;

	struct p2p_cmdline fields = p2p_cmdline_parse(arena, line);
	for (size_t i = 2; i < fields.count; i++) {
		struct p2p_parameter option = fields.items[i];

		option.name = p2p_format(arena, "%s.%s", fields.items[1].name, option.name);
		P2P_APPEND(arena, *options, option);
	}
}

static void read_file(const struct p2p_root *root, struct p2p_arena *arena, const char *path,
		      struct p2p_cmdline *options)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};

	if (p2p_root_read_all(root, path, MIB, &text) < 0)
		return;
	join_continued_lines(text.data);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		parse_line(arena, line, options);
}

struct p2p_cmdline p2p_modprobe_options(const struct p2p_root *root, struct p2p_arena *arena)
{
	struct p2p_strings seen = {};
	struct p2p_cmdline options = {};

	for (size_t i = 0; i < ELEMENTS(folders); i++) {
		struct p2p_strings names = {};

		p2p_root_list(root, folders[i], arena, &names);
		EACH(name, names) {
			if (!streq(strrchr(*name, '.'), ".conf") || p2p_strings_have(seen, *name))
				continue;
			P2P_APPEND(arena, seen, *name);
			read_file(root, arena, p2p_format(arena, "%s/%s", folders[i], *name),
				  &options);
		}
	}
	return options;
}
