/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ini.h>
#include <stdio.h>

#include "base/encoding.h"
#include "config/read.h"
#include "config/settings.h"

/*
 * inih splits the text into sections, keys and values. We hand it one line at a time, because it
 * gives no line or column for a key, does not report an empty section, takes an indented line as a
 * continuation, and takes # for a comment only at the start of a line.
 */
struct parser {
	const char *path;
	char *rest;
	const char *line;
	unsigned number;
	struct p2p_settings settings;
	struct p2p_error *err;
	int result;
};

#define parser_fail(p, at, format, ...)                                                            \
	((p)->result = p2p_fail((p)->err, -EINVAL, "%s:%u:%zu: " format, (p)->path, (p)->number,   \
				(size_t)((at) - (p)->line) + 1, ##__VA_ARGS__))

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static const char *value_start(const struct parser *p)
{
	return skip_blanks(p->line + strcspn(p->line, "=:") + 1);
}

static void check_section(struct parser *p, const char *start)
{
	static const char *const sections[] = { "Daemon", NULL };
	struct p2p_label name = p2p_label("%.*s", (int)strcspn(start + 1, "]"), start + 1);
	const char *rest = skip_blanks(strchr(start, ']') + 1);

	if (p2p_word_index(sections, p2p_text_trim(name.text)) < 0)
		parser_fail(p, start + 1, "unknown section '%s'; %s", name.text,
			    p2p_word_hint(sections, name.text).text);
	/* inih would drop it without a word. */
	else if (*rest)
		parser_fail(p, rest, "'%.40s' needs a line of its own, below [Daemon]", rest);
}

/* Moves on to the next line, which may end in LF, CR LF or CR. */
static char *take_line(struct parser *p)
{
	char *line = p->rest;
	char *end = line + strcspn(line, "\r\n");

	if (startswith(end, "\r\n"))
		p->rest = end + 2;
	else if (*end)
		p->rest = end + 1;
	else
		p->rest = NULL;
	*end = '\0';
	p->line = line;
	p->number++;
	return line;
}

/* The reader for inih: gives the next line without its indentation and comment. */
static char *next_line(char *out, int size, void *userdata)
{
	struct parser *p = userdata;

	if (!p->rest || p->result < 0)
		return NULL;

	char *line = take_line(p);
	line[strcspn(line, "#;")] = '\0';

	const char *start = p2p_text_trim(line);
	if (*start == '[' && strchr(start, ']'))
		check_section(p, start);
	else if (*start && !strpbrk(start, "=:"))
		parser_fail(p, start, "expected [Daemon] or Key=value");
	if (snprintf(out, (size_t)size, "%s", start) >= size - 1)
		parser_fail(p, start, "the line is too long");
	return p->result < 0 ? NULL : out;
}

static int parse_word(struct parser *p, const char *const *words, const char *value)
{
	int index = p2p_word_index(words, value);

	if (index < 0)
		parser_fail(p, value_start(p), "unknown value '%s'; %s", value,
			    p2p_word_hint(words, value).text);
	return index;
}

static void parse_interval(struct parser *p, const char *value, uint64_t *ret)
{
	if (!p2p_parse_duration(value, ret) || *ret < 10 * MSEC || *ret > MINUTE * 60 * 24)
		parser_fail(p, value_start(p),
			    "'%s' is not a time from 10ms to 24h, such as 500ms, 1s or 2min",
			    value);
}

static void parse_mode(struct parser *p, const char *value)
{
	static const char *const modes[] = { "enforce", "audit", NULL };
	int index = parse_word(p, modes, value);

	p->settings.audit = index >= 0 && streq(modes[index], "audit");
}

static void parse_log_level(struct parser *p, const char *value)
{
	/* In syslog's order, from LOG_ERR on. */
	static const char *const levels[] = { "err", "warning", "notice", "info", "debug", NULL };

	p->settings.log_level = LOG_ERR + parse_word(p, levels, value);
}

static void unquote(char *out, size_t size, const char *value)
{
	int length = (int)strlen(value);

	if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0])
		snprintf(out, size, "%.*s", length - 2, value + 1);
	else
		snprintf(out, size, "%s", value);
}

/* Errors go to the parser's `result`, so inih is always told that all went well. */
static int on_setting(void *userdata, const char *section, const char *key, const char *quoted)
{
	static const char *const keys[] = { "Mode", "PollInterval", "RecheckInterval", "LogLevel",
					    NULL };
	struct parser *p = userdata;
	int index = p2p_word_index(keys, key);
	char value[200];

	unquote(value, sizeof(value), quoted);
	if (index < 0)
		parser_fail(p, skip_blanks(p->line), "unknown key '%s'; %s", key,
			    p2p_word_hint(keys, key).text);
	else if (!section[0])
		parser_fail(p, skip_blanks(p->line), "'%s' needs a [Daemon] line above it", key);
	else if (streq(keys[index], "Mode"))
		parse_mode(p, value);
	else if (streq(keys[index], "PollInterval"))
		parse_interval(p, value, &p->settings.poll_interval);
	else if (streq(keys[index], "RecheckInterval"))
		parse_interval(p, value, &p->settings.recheck_interval);
	else
		parse_log_level(p, value);
	return 1;
}

int p2p_settings_parse(const char *path, struct p2p_buffer *text, struct p2p_settings *ret,
		       struct p2p_error *err)
{
	int r = p2p_text_normalize(text);
	if (r == -ENOMEM)
		return p2p_fail_memory(err);
	if (r < 0)
		return p2p_fail(err, r, "%s: %s", path, p2p_text_strerror(r));
	if (strlen(text->data) != text->size)
		return p2p_fail(err, -EINVAL, "%s: not a text file: it holds NUL bytes", path);

	struct parser p = {
		.path = path, .rest = text->data, .settings = P2P_SETTINGS_DEFAULT, .err = err
	};
	int line = ini_parse_stream(next_line, &p, on_setting, &p);
	if (p.result < 0)
		return p.result;
	if (line != 0)
		return p2p_fail(err, -EINVAL, "%s:%d:1: expected [Daemon] or Key=value", path,
				line);
	*ret = p.settings;
	return 0;
}

/* Many services read such a folder, and a Mode=audit in it must not pass for enforce. */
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
