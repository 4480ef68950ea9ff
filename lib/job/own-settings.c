/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The first source to name a variable wins, and the libraries take each line literally. */

#include <pwd.h>

#include "cmdline/quote.h"
#include "job/own-settings.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_for_jobs(const char *text)
{
	return startswith(text, "NCCL_") || startswith(text, "RCCL_") || startswith(text, "HSA_") ||
	       startswith(text, "CUDA_") || startswith(text, "HIP_") || startswith(text, "ROCR_");
}

static enum p2p_level level_of(const char *library, const char *name, const char *value)
{
	if (streq(name, "NCCL_P2P_DISABLE"))
		return p2p_level_parse(library, value, NULL);
	if (streq(name, "NCCL_P2P_LEVEL"))
		return p2p_level_parse(library, NULL, value);
	return P2P_LEVEL_UNSET;
}

static void add_setting(struct p2p_launch *launch, const char *assignment, const char *place)
{
	struct p2p_arena *arena = launch->host->arena;
	const char *equals = strchr(assignment, '=');
	const char *name = p2p_format(arena, "%.*s", (int)(equals - assignment), assignment);
	const char *value = p2p_import(arena, equals + 1);
	const struct p2p_own_setting setting = { p2p_import(arena, name), value, place,
						 level_of(launch->library, name, value) };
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

static struct p2p_strings lines_of(struct p2p_launch *launch, const char *path)
{
	struct p2p_arena *arena = launch->host->arena;
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_error err;

	int r = p2p_config_file_read(launch->host->root, path, &text, &err);
	if (r < 0 && r != -ENOENT && r != -ENOTDIR)
		p2p_launch_warn(launch, "your settings may be missed: %s.", err.text);
	return r < 0 ? (struct p2p_strings){} : p2p_split(arena, text.data, '\n');
}

static void read_file(struct p2p_launch *launch, const char *path)
{
	struct p2p_arena *arena = launch->host->arena;
	const struct p2p_strings lines = lines_of(launch, path);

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
	const struct p2p_strings lines = lines_of(launch, path);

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
	const struct p2p_own_setting *deciding = p2p_launch_own_level(launch);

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

const struct p2p_own_setting *p2p_launch_own_level(const struct p2p_launch *launch)
{
	const struct p2p_own_setting *disable = p2p_launch_own(launch, "NCCL_P2P_DISABLE");
	const struct p2p_own_setting *named = p2p_launch_own(launch, "NCCL_P2P_LEVEL");

	if (disable && disable->level)
		return disable;
	return named && named->level ? named : NULL;
}

static bool is_about_p2p(const struct p2p_launch *launch, const char *name)
{
	EACH(setting, launch->data->settings)
		if (startswith(setting->assignment, name) == strchr(setting->assignment, '='))
			return true;
	return startswith(name, "NCCL_P2P_") || startswith(name, "NCCL_IB_") ||
	       startswith(name, "NCCL_SHM_") || startswith(name, "NCCL_NET_GDR_") ||
	       streq(name, "NCCL_DMABUF_ENABLE");
}

/* NULL if the launch's own settings take its place. */
static const char *assignment_of(const struct p2p_launch *launch, const struct p2p_own_setting *own)
{
	const char *assignment = p2p_format(launch->host->arena, "%s=%s", own->name, own->value);

	if (streq(own->name, "NCCL_P2P_DISABLE") || streq(own->name, "NCCL_P2P_LEVEL")) {
		if (own != p2p_launch_own_level(launch) ||
		    p2p_environment_get(launch->settings, "NCCL_P2P_DISABLE"))
			return NULL;
		assignment = p2p_level_assignment(launch->library, own->level);
	}
	return p2p_environment_get(launch->settings, assignment) ? NULL : assignment;
}

/* A list of NICs may start with ^, which means nothing to sh or to systemd. */
static bool can_be_printed(const struct p2p_own_setting *own, const char *assignment)
{
	if (own->value[0] == '^')
		return p2p_needs_no_quotes(own->name) && p2p_needs_no_quotes(own->value + 1);
	return p2p_needs_no_quotes(assignment);
}

/* Others, such as paths and the names of interfaces, may mean nothing in a container. */
void p2p_launch_carry_own_settings(struct p2p_launch *launch)
{
	struct p2p_arena *arena = launch->host->arena;
	struct p2p_strings left = {};

	EACH(own, launch->own) {
		const char *assignment = assignment_of(launch, own);

		if (!assignment)
			continue;
		if (is_about_p2p(launch, own->name) && can_be_printed(own, assignment))
			P2P_APPEND(arena, launch->carried, assignment);
		else if (strstr(own->name, "CCL_") || startswith(own->name, "HSA_"))
			P2P_APPEND(arena, left, own->name);
	}
	if (launch->launcher == P2P_LAUNCH_SH)
		return;
	if (launch->carried.count)
		p2p_launch_note(launch, "%s: passed on from your own settings.",
				p2p_join(arena, launch->carried, " "));
	if (left.count)
		p2p_launch_warn(launch, "this does not pass on your %s, so add what the job needs.",
				p2p_join_as_list(arena, left));
}
