/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/suggest.h"
#include "boot/acs-option.h"

#define MAX_ENTRIES 128 /* more would not fit the kernel's 2 KiB line */

bool p2p_kernel_mishandles_acs_options(const char *kernel)
{
	static const char *const spans[][2] = { { "6.11", "6.12.23" }, { "6.13", "6.13.11" } };

	for (size_t i = 0; i < ELEMENTS(spans); i++)
		if (p2p_version_compare(kernel, spans[i][0]) >= 0 &&
		    p2p_version_compare(kernel, spans[i][1]) < 0)
			return true;
	return false;
}

/* The option that suits a port's rule, or NULL. A held port keeps its isolation here too. */
static const char *option_for(const struct p2p_step *step, const char *kernel)
{
	const struct p2p_acs_rule *rule = step->rule;

	if (!p2p_step_is_managed(step) || p2p_step_must_isolate(step))
		return NULL;
	if (rule->want == P2P_WANT_BITS && (!kernel || p2p_version_compare(kernel, "6.11") >= 0))
		return P2P_CONFIG_ACS;
	return rule->mask & ~rule->value & P2P_ACS_REDIRECT && !(rule->value & P2P_ACS_REDIRECT)
		       ? P2P_DISABLE_REDIR
		       : NULL;
}

/* An ID is shorter than a path, and holds when a card moves, but names all ports that have it. */
static bool id_is_safe(struct p2p_plan plan, const struct p2p_step *step, const char *kernel)
{
	if (!step->port->device || step->port->id_guessed)
		return false;
	EACH(other, plan)
		if (other->port->vendor == step->port->vendor &&
		    other->port->device == step->port->device &&
		    (!streq(option_for(other, kernel), option_for(step, kernel)) ||
		     other->rule->value != step->rule->value ||
		     (other->rule->want == P2P_WANT_BITS && other->rule->mask != step->rule->mask)))
			return false;
	return true;
}

/* config_acs has a character a bit, with bit 0 last. */
static struct p2p_label flags_of(const struct p2p_acs_rule *rule)
{
	struct p2p_label flags = { "xxxxxxx@" };

	for (unsigned bit = 0; bit < 7; bit++)
		if (rule->mask & 1U << bit)
			flags.text[6 - bit] = rule->value & 1U << bit ? '1' : '0';
	return flags;
}

static const char *option_text(struct p2p_arena *arena, const struct p2p_snapshot *snap,
			       struct p2p_plan plan, const char *option)
{
	struct p2p_acs_entries running = p2p_acs_entries(
				       arena, p2p_cmdline_parse(arena, snap->host.cmdline), option),
			       all = {};
	struct p2p_strings texts = {};

	EACH(step, plan) {
		if (!streq(option_for(step, snap->host.kernel), option) ||
		    all.count == MAX_ENTRIES || p2p_acs_entries_name(arena, all, step->port))
			continue;

		const char *device =
			id_is_safe(plan, step, snap->host.kernel)
				? p2p_format(arena, "pci:%s", p2p_device_id(step->port).text)
				: p2p_device_path(arena, step->port);
		P2P_APPEND(arena, all, p2p_acs_entry_parse(arena, device));
		P2P_APPEND(
			arena, texts,
			p2p_format(arena, "%s%s",
				   streq(option, P2P_CONFIG_ACS) ? flags_of(step->rule).text : "",
				   device));
	}
	/* This option replaces the running one, so keep what that does for ports with no rule. */
	EACH(entry, running) {
		bool adds = false;

		EACH(step, plan)
			adds = adds ||
			       (!step->rule &&
				p2p_acs_entries_name(arena, (struct p2p_acs_entries){ entry, 1 },
						     step->port));
		if (adds && !p2p_strings_have(texts, entry->text))
			P2P_APPEND(arena, texts, entry->text);
	}
	return texts.count ? p2p_format(arena, "%s%s", option, p2p_join(arena, texts, ";")) : NULL;
}

const char *p2p_suggest_acs_word(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				 struct p2p_plan plan)
{
	const char *listed = option_text(arena, snap, plan, P2P_DISABLE_REDIR);
	const char *configured = option_text(arena, snap, plan, P2P_CONFIG_ACS);

	if (!listed && !configured)
		return NULL;
	return p2p_format(arena, "pci=%s%s%s", listed ?: "", listed && configured ? "," : "",
			  configured ?: "");
}

/* Adds a word, and drops those that it would override or that would undo it. */
static void require(struct p2p_arena *arena, struct p2p_strings *words, const char *text)
{
	struct p2p_cmdline wanted = p2p_cmdline_parse(arena, text),
			   line = p2p_cmdline_parse(arena, p2p_join(arena, *words, " "));
	struct p2p_strings kept = {};

	if (!wanted.count ||
	    (p2p_cmdline_has(arena, line, text) == P2P_YES && !strstr(text, "iommu")))
		return;
	EACH(word, line) {
		bool same_name =
			streq(word->name, wanted.items[0].name) && !p2p_cmdline_is_list(word->name);
		bool same_choice =
			p2p_cmdline_passthrough(arena, wanted, NULL) && !strchr(word->text, ',') &&
			p2p_cmdline_passthrough(arena, (struct p2p_cmdline){ word, 1 }, NULL);

		bool turns_it_off = strstr(text, "iommu") && strstr(word->name, "iommu") &&
				    streq(word->value, "off");

		if (!same_name && !same_choice && !turns_it_off)
			P2P_APPEND(arena, kept, word->text);
	}
	if (!p2p_strings_have(kept, text))
		P2P_APPEND(arena, kept, text);
	*words = kept;
}

/* The word passes through a shell's double quotes, and then through GRUB's script parser. */
static const char *escape_for_grub(struct p2p_arena *arena, const char *word)
{
	char *text = p2p_alloc(arena, 4 * strlen(word) + 1, 1), *out = text;

	for (; text && *word; word++) {
		if (strchr("$\\", *word))
			out = stpcpy(out, "\\\\\\");
		else if (strchr(";&|<>{}'\"`", *word))
			*out++ = '\\';
		*out++ = *word;
	}
	return text ?: "";
}

struct p2p_suggestion p2p_suggest_line(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				       struct p2p_plan plan, struct p2p_strings required)
{
	struct p2p_audit audit = p2p_cmdline_audit(arena, snap, plan);
	struct p2p_suggestion suggestion = { .acs_word = p2p_suggest_acs_word(arena, snap, plan) };
	struct p2p_strings words = audit.sound, plain = {}, grub = {};

	EACH(text, required) {
		struct p2p_strings parts = p2p_split(arena, *text, ' ');

		EACH(part, parts)
			require(arena, &words, *part);
	}
	if (suggestion.acs_word && !p2p_strings_have(words, suggestion.acs_word))
		P2P_APPEND(arena, words, suggestion.acs_word);
	EACH(word, audit.for_init)
		P2P_APPEND(arena, words, *word);
	EACH(word, words) {
		if (startswith(*word, "BOOT_IMAGE=") || startswith(*word, "boot_image=") ||
		    startswith(*word, "initrd="))
			continue;
		P2P_APPEND(arena, plain, *word);
		if (!startswith(*word, "root=") && !streq(*word, "ro"))
			P2P_APPEND(arena, grub, escape_for_grub(arena, *word));
	}
	suggestion.plain = p2p_join(arena, plain, " ");
	suggestion.grub =
		p2p_format(arena, "GRUB_CMDLINE_LINUX=\"%s\"", p2p_join(arena, grub, " "));
	return suggestion;
}
