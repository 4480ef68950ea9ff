/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>
#include <fnmatch.h>

#include "cmdline/cmdline.h"
#include "cmdline/scrub.h"

#define MAX_NAME_LENGTH 48
#define MAX_VALUE_LENGTH 12
#define MAX_DIGITS 4

/* The parameters that the checks read. They are kept whole. */
static const char *const audited[] = {
	"pci", "pcie_*", "*iommu", "iommu.*", "disable_acs_redir", "config_acs", NULL,
};

/* Parameters whose values are withheld, however plain they look. */
static const char *const personal[] = {
	"*host*",  "*name*",   "*id",      "*user*", "*pass*",   "*key*",
	"*token*", "*secret*", "*serial*", "*mac*",  "*domain*", "*root*",
	"ip",      "*resume",  "rd.*",     "bootif", NULL,
};

static bool matches_any(const char *const *globs, const char *text)
{
	for (; *globs; globs++)
		if (fnmatch(*globs, text, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

bool p2p_parameter_is_audited(const char *name)
{
	return matches_any(audited, name);
}

static bool contains_word(const char *text, const char *word)
{
	for (const char *at = strcasestr(text, word); at; at = strcasestr(at + 1, word)) {
		bool starts_word = at == text || !isalnum((uint8_t)at[-1]);
		bool ends_word = !isalnum((uint8_t)at[strlen(word)]);

		if (starts_word && ends_word)
			return true;
	}
	return false;
}

/* `labels` are the parts of the host's name between its dots. */
static bool mentions_host(struct p2p_strings labels, const char *text)
{
	EACH(label, labels)
		if (**label && contains_word(text, *label))
			return true;
	return false;
}

/* Settings are short words or small numbers. IDs, addresses and paths are neither. */
static bool is_plain(const char *text, size_t max_length)
{
	size_t digits = 0;

	for (const char *at = text; *at; at++) {
		if (!isalnum((uint8_t)*at) && !strchr("_.,-", *at))
			return false;
		digits += isdigit((uint8_t)*at) != 0;
	}
	return strlen(text) <= max_length && digits <= MAX_DIGITS;
}

static const char *scrub_parameter(struct p2p_arena *arena, const struct p2p_parameter *parameter,
				   struct p2p_strings labels)
{
	if (p2p_parameter_is_audited(parameter->name))
		return parameter->text;
	if (!is_plain(parameter->name, MAX_NAME_LENGTH))
		return P2P_WITHHELD;
	if (!parameter->value) {
		bool harmless = is_plain(parameter->text, MAX_NAME_LENGTH) &&
				!mentions_host(labels, parameter->text);

		return harmless ? parameter->text : P2P_WITHHELD;
	}
	if (!is_plain(parameter->value, MAX_VALUE_LENGTH) ||
	    mentions_host(labels, parameter->value) || matches_any(personal, parameter->name))
		return p2p_format(arena, "%s=" P2P_WITHHELD, parameter->name);
	return parameter->text;
}

const char *p2p_cmdline_scrub(struct p2p_arena *arena, const char *text, const char *hostname)
{
	if (!text)
		return NULL;

	struct p2p_cmdline line = p2p_cmdline_parse(arena, text);
	struct p2p_strings labels = p2p_split(arena, hostname ?: "", '.');
	struct p2p_strings kept = {};

	EACH(parameter, line)
		P2P_APPEND(arena, kept, scrub_parameter(arena, parameter, labels));
	return p2p_join(arena, kept, " ");
}
