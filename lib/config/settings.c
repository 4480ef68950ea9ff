/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ini.h>
#include <stdio.h>

#include "config/data.h"
#include "config/settings.h"

/* inih is fed line by line, since it does not say where a key stood. */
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

	if (p2p_word_index(sections, p2p_text_trim(name.text)) < 0)
		parser_fail(p, start + 1, "unknown section '%s'; %s", name.text,
			    p2p_word_hint(sections, name.text).text);
}

/* Indentation is dropped, or inih would take the line for the rest of the one before. */
static char *next_line(char *out, int size, void *userdata)
{
	struct parser *p = userdata;

	if (!p->rest || p->result < 0)
		return NULL;

	char *line = p->rest, *end = line + strcspn(line, "\r\n");
	p->rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
	*end = '\0';
	p->line = line;
	p->number++;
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

static int on_setting(void *userdata, const char *section, const char *key, const char *value)
{
	enum {
		MODE,
		POLL_INTERVAL,
		RECHECK_INTERVAL,
		LOG_LEVEL
	};
	static const char *const keys[] = { "Mode", "PollInterval", "RecheckInterval", "LogLevel",
					    NULL };
	static const char *const modes[] = { "enforce", "audit", NULL };
	static const char *const levels[] = { "err", "warning", "notice", "info", "debug", NULL };
	struct parser *p = userdata;
	size_t length = strlen(value);
	char bare[200];

	bool quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
	snprintf(bare, sizeof(bare), "%.*s", (int)length - 2 * quoted, value + quoted);

	int index = p2p_word_index(keys, key);
	if (index < 0)
		parser_fail(p, skip_blanks(p->line), "unknown key '%s'; %s", key,
			    p2p_word_hint(keys, key).text);
	else if (!section[0])
		parser_fail(p, skip_blanks(p->line), "'%s' needs a [Daemon] line above it", key);
	else if (index == MODE)
		p->settings.audit = parse_word(p, modes, bare) == 1;
	else if (index == LOG_LEVEL)
		p->settings.log_level = LOG_ERR + parse_word(p, levels, bare);
	else
		parse_interval(p, bare,
			       index == POLL_INTERVAL ? &p->settings.poll_interval
						      : &p->settings.recheck_interval);
	return 1;
}

int p2p_settings_parse(const char *path, struct p2p_buffer *text, struct p2p_settings *ret,
		       struct p2p_error *err)
{
	if (p2p_text_normalize(text) < 0)
		return p2p_fail_memory(err);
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

int p2p_settings_load(const struct p2p_root *root, struct p2p_settings *ret, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	char path[sizeof(root->path) + sizeof(P2P_SETTINGS_PATH)];
	int r = p2p_config_file_read(root, P2P_SETTINGS_PATH, &text, err);

	if (r == -ENOENT && !p2p_root_dangles(root, P2P_SETTINGS_PATH)) {
		*ret = P2P_SETTINGS_DEFAULT;
		return 0;
	}
	snprintf(path, sizeof(path), "%s" P2P_SETTINGS_PATH, root->path);
	return r ?: p2p_settings_parse(path, &text, ret, err);
}
