/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ini.h>
#include <stdio.h>

#include "base/encoding.h"
#include "config/read.h"
#include "config/settings.h"

/* inih cuts a longer line in two, and reads the rest as a line of its own. */
#define MAX_LINE (INI_MAX_LINE - 3)

struct parser {
	struct p2p_arena *arena;
	struct p2p_settings settings;
	struct p2p_error problem; /* the first; it lacks the file and line */
};

static int parse_choice(const char *const *choices, const char *what, const char *text,
			struct p2p_error *err)
{
	int index = p2p_word_index(choices, text);

	if (index < 0)
		return p2p_fail(err, -EINVAL, "unknown %s '%s'; %s", what, text,
				p2p_word_hint(choices, text).text);
	return index;
}

static int parse_interval(const char *value, uint64_t *ret, struct p2p_error *err)
{
	if (!p2p_parse_duration(value, ret) || *ret < 10 * MSEC || *ret > MINUTE * 60 * 24)
		return p2p_fail(err, -EINVAL,
				"'%s' is not a time from 10ms to 24h, such as 500ms, 1s or 2min",
				value);
	return 0;
}

/* A repeated key takes its last value, as in systemd, but a stray line must not end an audit. */
static int parse_mode(const char *value, struct p2p_settings *settings, struct p2p_error *err)
{
	static const char *const modes[] = { "enforce", "audit", NULL };

	int index = parse_choice(modes, "value", value, err);
	if (index < 0)
		return index;

	bool audit = streq(modes[index], "audit");
	if (settings->audit && !audit)
		return p2p_fail(err, -EINVAL,
				"Mode=enforce contradicts the Mode=audit above it; delete one");
	settings->audit = audit;
	return 0;
}

static int parse_log_level(const char *value, struct p2p_settings *settings, struct p2p_error *err)
{
	/* In syslog's order, from LOG_ERR on. */
	static const char *const levels[] = { "err", "warning", "notice", "info", "debug", NULL };

	int index = parse_choice(levels, "value", value, err);
	if (index < 0)
		return index;
	settings->log_level = LOG_ERR + index;
	return 0;
}

static int parse_setting(const char *section, const char *key, const char *value,
			 struct p2p_settings *settings, struct p2p_error *err)
{
	static const char *const keys[] = { "Mode", "PollInterval", "RecheckInterval", "LogLevel",
					    NULL };

	int index = parse_choice(keys, "key", key, err);
	if (index < 0)
		return index;
	if (!section[0])
		return p2p_fail(err, -EINVAL, "'%s' needs a [Daemon] line above it", key);
	if (streq(keys[index], "Mode"))
		return parse_mode(value, settings, err);
	if (streq(keys[index], "PollInterval"))
		return parse_interval(value, &settings->poll_interval, err);
	if (streq(keys[index], "RecheckInterval"))
		return parse_interval(value, &settings->recheck_interval, err);
	return parse_log_level(value, settings, err);
}

static int on_setting(void *userdata, const char *section, const char *key, const char *value)
{
	struct parser *p = userdata;
	int length = (int)strlen(value);

	if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0])
		value = p2p_format(p->arena, "%.*s", length - 2, value + 1);
	return !p->problem.code &&
	       parse_setting(section, key, value, &p->settings, &p->problem) == 0;
}

/* Refuses what inih would drop in silence, since that could be a Mode=audit. */
static int check_line(const char *line, struct p2p_error *err)
{
	static const char *const sections[] = { "Daemon", NULL };
	const char *bracket = line[0] == '[' ? strchr(line, ']') : NULL;

	if (strlen(line) > MAX_LINE)
		return p2p_fail(err, -EINVAL, "the line is too long");
	if (!bracket && line[0] && (strchr(line, '[') || !strpbrk(line, "=:")))
		return p2p_fail(err, -EINVAL, "expected [Daemon] or Key=value");
	if (!bracket)
		return 0;
	if (bracket[1])
		return p2p_fail(err, -EINVAL, "'%.40s' needs a line of its own, below [Daemon]",
				bracket + 1 + strspn(bracket + 1, " \t"));

	struct p2p_label name = p2p_label("%.*s", (int)(bracket - line - 1), line + 1);
	return parse_choice(sections, "section", p2p_text_trim(name.text), err);
}

/*
 * Returns the number of the first bad line, or 0. Indentation and comments are taken out first:
 * inih reads an indented line as more of the last value, and keeps a "# comment" after a value.
 */
static int parse_text(struct parser *p, char *text)
{
	struct p2p_strings lines = {};

	/* A line ends in LF, CR LF or CR. */
	for (char *cr = text; (cr = strchr(cr, '\r'));)
		*cr = cr[1] == '\n' ? ' ' : '\n';
	for (char *line; (line = strsep(&text, "\n"));) {
		line[strcspn(line, "#;")] = '\0';
		line = p2p_text_trim(line);
		P2P_APPEND(p->arena, lines, line);
		if (check_line(line, &p->problem) < 0)
			return (int)lines.count;
	}
	return ini_parse_string(p2p_join(p->arena, lines, "\n"), on_setting, p);
}

int p2p_settings_parse(const char *path, struct p2p_buffer *text, struct p2p_settings *ret,
		       struct p2p_error *err)
{
	struct p2p_error cause;

	if (p2p_text_decode(text, &cause) < 0)
		return p2p_fail(err, cause.code, "%s: %.800s", path, cause.text);
	if (strlen(text->data) != text->size)
		return p2p_fail(err, -EINVAL, "%s: not a text file: it holds NUL bytes", path);

	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct parser p = { &arena, P2P_SETTINGS_DEFAULT };
	int line = parse_text(&p, text->data);
	if (arena.failed || line < 0)
		return p2p_fail_memory(err);
	if (line > 0)
		return p2p_fail(err, -EINVAL, "%s:%d: %s", path, line, p.problem.text);
	*ret = p.settings;
	return 0;
}

/* Many services read a .d folder. p2pd does not, and must not miss a Mode=audit in one. */
static int refuse_drop_ins(const struct p2p_root *root, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_strings names = {};

	p2p_root_list(root, P2P_SETTINGS_PATH ".d", &arena, &names);
	EACH(name, names)
		if (streq(strrchr(*name, '.'), ".conf"))
			return p2p_fail(
				err, -EINVAL,
				"%s" P2P_SETTINGS_PATH
				".d/%s is not read; move its settings to " P2P_SETTINGS_PATH,
				root->path, *name);
	return 0;
}

int p2p_settings_load(const struct p2p_root *root, struct p2p_settings *ret, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	char path[sizeof(root->path) + sizeof(P2P_SETTINGS_PATH)];

	int r = refuse_drop_ins(root, err);
	if (r < 0)
		return r;
	r = p2p_config_file_read(root, P2P_SETTINGS_PATH, &text, err);
	if (r == -ENOENT && p2p_root_dangles(root, P2P_SETTINGS_PATH))
		return p2p_fail(err, r, "%s" P2P_SETTINGS_PATH " is a link that leads nowhere",
				root->path);
	if (r == -ENOENT) {
		*ret = P2P_SETTINGS_DEFAULT;
		return 0;
	}
	if (r < 0)
		return r;
	snprintf(path, sizeof(path), "%s" P2P_SETTINGS_PATH, root->path);
	return p2p_settings_parse(path, &text, ret, err);
}
