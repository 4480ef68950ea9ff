/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The first source to name a variable wins, and the libraries take each line literally. */

#include <pwd.h>

#include "job/own-settings.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_for_jobs(const char *text)
{
	return startswith(text, "NCCL_") || startswith(text, "RCCL_") || startswith(text, "HSA_") ||
	       startswith(text, "CUDA_") || startswith(text, "HIP_") || startswith(text, "ROCR_");
}

static void add_setting(struct p2p_launch *launch, const char *assignment, const char *place)
{
	struct p2p_arena *arena = launch->host->arena;
	const char *equals = strchr(assignment, '=');
	const char *name = p2p_format(arena, "%.*s", (int)(equals - assignment), assignment);
	const struct p2p_own_setting setting = { p2p_import(arena, name),
						 p2p_import(arena, equals + 1), place };
	const struct p2p_own_setting *first = p2p_launch_own(launch, setting.name);

	if (!first)
		P2P_APPEND(arena, launch->own, setting);
	else if (!streq(first->value, setting.value))
		p2p_launch_warn(launch, "%s ignores %s=%s, from %s: %s sets it first.",
				p2p_library_title(launch->library), setting.name, setting.value,
				place, first->place);
}

static void read_line(struct p2p_launch *launch, const char *line, const char *place)
{
	const char *text = line + strspn(line, " \t\r");

	if (!text[0] || text[0] == '#')
		return;
	if (is_for_jobs(line) && line[strspn(line, NAME_CHARACTERS)] == '=')
		add_setting(launch, line, place);
	else if (strstr(line, "CCL_") || strstr(line, "HSA_"))
		p2p_launch_warn(
			launch,
			"%s ignores '%s', in %s. A line must be just NAME=VALUE: no 'export', spaces or byte order mark.",
			p2p_library_title(launch->library), p2p_import(launch->host->arena, line),
			place);
}

static struct p2p_strings lines_of(const struct p2p_job_host *host, const char *path)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};

	if (p2p_root_read_all(host->root, path, P2P_CONFIG_MAX_BYTES, &text) < 0)
		return (struct p2p_strings){};
	return p2p_split(host->arena, text.data, '\n');
}

static void read_file(struct p2p_launch *launch, const char *path)
{
	struct p2p_arena *arena = launch->host->arena;
	const struct p2p_strings lines = lines_of(launch->host, path);

	EACH(line, lines)
		read_line(launch, *line,
			  p2p_format(arena, "%s:%td", p2p_import(arena, path),
				     line - lines.items + 1));
}

/* RCCL takes the home folder from the password database, and NCCL from the environment. */
static const char *users_file(struct p2p_arena *arena, const char *library)
{
	const struct passwd *user = streq(library, "rccl") ? getpwuid(getuid()) : NULL;

	return p2p_format(arena, "%s/.%s.conf", user ? user->pw_dir : getenv("HOME") ?: "", library);
}

static void warn_of_other_librarys_file(struct p2p_launch *launch, const char *path)
{
	const struct p2p_strings lines = lines_of(launch->host, path);

	EACH(line, lines)
		if (is_for_jobs(*line) && !p2p_launch_own(launch, *line)) {
			p2p_launch_warn(launch,
					"%s does not read %s; its own file is /etc/%s.conf.",
					p2p_library_title(launch->library),
					p2p_import(launch->host->arena, path), launch->library);
			return;
		}
}

static void warn_of_value(struct p2p_launch *launch, const struct p2p_own_setting *own,
			  const char *reason)
{
	p2p_launch_warn(launch, "%s ignores %s=%s, from %s: %s.",
			p2p_library_title(launch->library), own->name, own->value, own->place,
			reason);
}

static void check_values(struct p2p_launch *launch)
{
	const struct p2p_own_setting *disable = p2p_launch_own(launch, "NCCL_P2P_DISABLE");
	const struct p2p_own_setting *deciding = NULL;

	p2p_launch_own_level(launch, &deciding);
	EACH(own, launch->own) {
		bool is_level = streq(own->name, "NCCL_P2P_LEVEL");

		if (own == deciding || !own->value[0])
			continue;
		if (own == disable && !streq(own->value, "0"))
			warn_of_value(launch, own, "only a bare 1 turns P2P off");
		else if (is_level && deciding)
			warn_of_value(launch, own, "NCCL_P2P_DISABLE=1 beats it");
		else if ((is_level || streq(own->name, "NCCL_NET_GDR_LEVEL")) &&
			 !p2p_level_parse(launch->library, NULL, own->value))
			warn_of_value(
				launch, own,
				p2p_format(
					launch->host->arena,
					"a level is exactly LOC, %s, PIX, PXB, PHB or SYS, with no quotes or comment",
					p2p_fabric_level_name(launch->library)));
		else if (strpbrk(own->value, "\"'#") || strstr(own->value, "\\x0d"))
			p2p_launch_warn(
				launch,
				"%s=%s, from %s, is taken literally, with any quotes, comment or Windows line end.",
				own->name, own->value, own->place);
	}
}

void p2p_launch_read_own_settings(struct p2p_launch *launch)
{
	struct p2p_arena *arena = launch->host->arena;
	const char *other = streq(launch->library, "rccl") ? "nccl" : "rccl";
	const char *named_file = getenv("NCCL_CONF_FILE") ?: "";

	if (!launch->host->root)
		return;
	for (char **variable = environ; *variable; variable++)
		if (is_for_jobs(*variable) && strchr(*variable, '='))
			add_setting(launch, *variable, "the environment");
	read_file(launch, named_file[0] ? named_file : users_file(arena, launch->library));
	read_file(launch, p2p_format(arena, "/etc/%s.conf", launch->library));
	warn_of_other_librarys_file(launch, users_file(arena, other));
	warn_of_other_librarys_file(launch, p2p_format(arena, "/etc/%s.conf", other));
	check_values(launch);
}

enum p2p_level p2p_launch_own_level(const struct p2p_launch *launch,
				    const struct p2p_own_setting **ret_setting)
{
	const struct p2p_own_setting *disable = p2p_launch_own(launch, "NCCL_P2P_DISABLE");
	const struct p2p_own_setting *named = p2p_launch_own(launch, "NCCL_P2P_LEVEL");

	if (disable && p2p_level_parse(launch->library, disable->value, NULL)) {
		*ret_setting = disable;
		return P2P_LEVEL_LOC;
	}

	enum p2p_level level = p2p_level_parse(launch->library, NULL, named ? named->value : NULL);
	*ret_setting = level ? named : NULL;
	return level;
}
