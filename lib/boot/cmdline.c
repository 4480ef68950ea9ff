/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>
#include <fnmatch.h>

#include "boot/cmdline.h"

static struct p2p_word word_split(struct p2p_arena *arena, const char *start, size_t length)
{
	struct p2p_word word = { .text = p2p_format(arena, "%.*s", (int)length, start) };
	bool quoted = start[0] == '"';
	char *name = p2p_alloc(arena, length + 1, 1);

	if (!name)
		return (struct p2p_word){ .text = "", .name = "" };
	memcpy(name, start + quoted, length - quoted);

	char *end = name + length - quoted, *value = name[0] ? strchr(name + 1, '=') : NULL;
	if (value) {
		*value++ = '\0';
		quoted |= *value == '"';
		word.value = value + (*value == '"');
	}
	if (quoted && end > (word.value ?: name) && end[-1] == '"')
		end[-1] = '\0';
	word.for_init = !value && streq(name, "--");
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	word.name = name;
	return word;
}

struct p2p_cmdline p2p_cmdline_parse(struct p2p_arena *arena, const char *text)
{
	struct p2p_cmdline line = {};
	bool for_init = false;

	while (text && *text) {
		size_t length = 0;

		for (bool quoted = false;
		     text[length] && (quoted || !isspace((uint8_t)text[length])); length++)
			quoted ^= text[length] == '"';
		if (length) {
			struct p2p_word word = word_split(arena, text, length);

			word.for_init = for_init |= word.for_init;
			P2P_APPEND(arena, line, word);
		}
		text += MAX(length, 1);
	}
	return line;
}

struct p2p_strings p2p_cmdline_items(struct p2p_arena *arena, struct p2p_cmdline line,
				     const char *name)
{
	struct p2p_strings items = {};

	EACH(word, line) {
		if (word->for_init || !word->value || !streq(word->name, name))
			continue;

		struct p2p_strings parts = p2p_split(arena, word->value, ',');
		EACH(part, parts)
			P2P_APPEND(arena, items, *part);
	}
	return items;
}

/* The kernel's kstrtobool(). */
static enum p2p_fact boolean(const char *text)
{
	if (!text || !text[0])
		return P2P_UNKNOWN;
	if (strchr("1yYtT", text[0]) || strncasecmp(text, "on", 2) == 0)
		return P2P_YES;
	return strchr("0nNfF", text[0]) || strncasecmp(text, "of", 2) == 0 ? P2P_NO : P2P_UNKNOWN;
}

enum p2p_fact p2p_cmdline_passthrough(struct p2p_arena *arena, struct p2p_cmdline line,
				      const struct p2p_word **ret_word)
{
	enum p2p_fact passthrough = P2P_UNKNOWN;

	EACH(word, line) {
		struct p2p_strings items =
			p2p_cmdline_items(arena, (struct p2p_cmdline){ word, 1 }, "iommu");
		enum p2p_fact asked = P2P_UNKNOWN;

		if (!word->for_init && streq(word->name, "iommu.passthrough"))
			asked = boolean(word->value);
		EACH(item, items)
			if (startswith(*item, "pt") || startswith(*item, "nopt"))
				asked = p2p_fact(**item == 'p');
		if (asked != P2P_UNKNOWN && ret_word)
			*ret_word = word;
		passthrough = asked ?: passthrough;
	}
	return passthrough;
}

bool p2p_cmdline_is_list(const char *name)
{
	return streq(name, "pci") || streq(name, "iommu") || streq(name, "intel_iommu") ||
	       streq(name, "amd_iommu");
}

/* A later item of the same name replaces an earlier one. */
static bool list_has(struct p2p_strings items, const char *wanted)
{
	size_t length = strcspn(wanted, "=");
	const char *last = NULL;

	EACH(item, items)
		if (strcspn(*item, "=") == length && strncmp(*item, wanted, length) == 0)
			last = *item;
	return streq(streq(last, "realloc=on") ? "realloc" : last,
		     streq(wanted, "realloc=on") ? "realloc" : wanted);
}

static enum p2p_fact value_is(const char *found, const char *wanted)
{
	if (streq(found, P2P_WITHHELD))
		return P2P_UNKNOWN;
	/* Module parameters take Y for 1, and N for 0. */
	if (found && wanted && strlen(found) == 1 && strlen(wanted) == 1 && boolean(found))
		return p2p_fact(boolean(found) == boolean(wanted));
	return p2p_fact(streq(found, wanted));
}

enum p2p_fact p2p_cmdline_has(struct p2p_arena *arena, struct p2p_cmdline line, const char *text)
{
	struct p2p_cmdline wanted = p2p_cmdline_parse(arena, text);
	enum p2p_fact passthrough = p2p_cmdline_passthrough(arena, wanted, NULL), found = P2P_NO;

	if (!wanted.count)
		return P2P_YES;
	if (passthrough && !strchr(text, ','))
		return p2p_fact(p2p_cmdline_passthrough(arena, line, NULL) == passthrough);

	const char *name = wanted.items[0].name;
	if (p2p_cmdline_is_list(name)) {
		struct p2p_strings have = p2p_cmdline_items(arena, line, name),
				   need = p2p_cmdline_items(arena, wanted, name);

		EACH(item, need)
			if (!list_has(have, *item))
				return P2P_NO;
		return p2p_fact(have.count);
	}
	EACH(word, line)
		if (!word->for_init && streq(word->name, name))
			found = value_is(word->value, wanted.items[0].value);
		else if (found == P2P_NO && !wanted.items[0].value &&
			 streq(word->text, P2P_WITHHELD))
			found = P2P_UNKNOWN;
	return found;
}

static bool matches_any(const char *const *globs, const char *text)
{
	for (; *globs; globs++)
		if (fnmatch(*globs, text, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* Whether any label of the host's name stands in the text as a word of its own. */
static bool names_host(struct p2p_strings labels, const char *text)
{
	EACH(label, labels)
		for (const char *at = text; **label && (at = strcasestr(at, *label)); at++)
			if ((at == text || !isalnum((uint8_t)at[-1])) &&
			    !isalnum((uint8_t)at[strlen(*label)]))
				return true;
	return false;
}

/* Settings are short words or small numbers. IDs, addresses and paths are neither. */
static bool is_plain(const char *text, size_t most)
{
	size_t digits = 0;

	for (const char *at = text; *at; at++) {
		if (!isalnum((uint8_t)*at) && !strchr("_.,-", *at))
			return false;
		digits += isdigit((uint8_t)*at) != 0;
	}
	return strlen(text) <= most && digits <= 4;
}

const char *p2p_cmdline_scrub(struct p2p_arena *arena, const char *text, const char *hostname)
{
	static const char *const audited[] = {
		"pci", "pcie_*", "*iommu", "iommu.*", "disable_acs_redir", "config_acs", NULL,
	};
	static const char *const personal[] = {
		"*host*",  "*name*",   "*id",      "*user*", "*pass*",   "*key*",
		"*token*", "*secret*", "*serial*", "*mac*",  "*domain*", "*root*",
		"ip",      "*resume",  "rd.*",     "bootif", NULL,
	};
	struct p2p_cmdline line = p2p_cmdline_parse(arena, text);
	struct p2p_strings kept = {}, labels = p2p_split(arena, hostname ?: "", '.');

	EACH(word, line) {
		const char *value = word->value ?: word->text;
		bool harmless = is_plain(value, word->value ? 12 : 48) &&
				!names_host(labels, value) &&
				!(word->value && matches_any(personal, word->name));

		if (matches_any(audited, word->name) || (harmless && is_plain(word->name, 48)))
			P2P_APPEND(arena, kept, word->text);
		else if (word->value && is_plain(word->name, 48))
			P2P_APPEND(arena, kept, p2p_format(arena, "%s=" P2P_WITHHELD, word->name));
		else
			P2P_APPEND(arena, kept, P2P_WITHHELD);
	}
	return text ? p2p_join(arena, kept, " ") : NULL;
}
