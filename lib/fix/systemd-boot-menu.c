/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <fnmatch.h>

#include "fix/systemd-boot-menu.h"
#include "source/boot-loader.h"

#define BLANKS " \t\r"
#define ENTRIES "/loader/entries/"

static const char *const partitions[] = { "/efi", "/boot", "/boot/efi" };

struct reader {
	const struct p2p_fix_context *context;
	struct p2p_arena *arena;
	struct p2p_boot_menu menu;
	struct p2p_strings handwritten; /* the IDs of entries that kernel-install has not made */
};

struct p2p_strings p2p_bls_values(struct p2p_arena *arena, const char *text, const char *key)
{
	struct p2p_strings lines = p2p_split(arena, text ?: "", '\n'), values = {};

	EACH(line, lines) {
		const char *rest = startswith(*line + strspn(*line, BLANKS), key);

		if (rest && strspn(rest, BLANKS))
			P2P_APPEND(arena, values, p2p_text_trim((char *)rest));
	}
	return values;
}

const char *p2p_bls_value(struct p2p_arena *arena, const char *text, const char *key)
{
	return p2p_join(arena, p2p_bls_values(arena, text, key), " ");
}

/* +LEFT or +LEFT-DONE before .conf, or NULL. A kernel's version may have a + too. */
static const char *counter_of(const char *name)
{
	const char *plus = strrchr(name, '+');
	size_t length = plus ? strspn(plus + 1, "0123456789-") : 0;

	return length && streq(plus + 1 + length, ".conf") ? plus : NULL;
}

const char *p2p_bls_id(struct p2p_arena *arena, const char *name)
{
	const char *counter = counter_of(name);

	return counter ? p2p_format(arena, "%.*s.conf", (int)(counter - name), name) : name;
}

const char *p2p_bls_partition(struct p2p_arena *arena, const struct p2p_boot_entry *entry)
{
	return p2p_format(arena, "%.*s", (int)(strstr(entry->file, ENTRIES) - entry->file),
			  entry->file);
}

static const char *first_present(const struct p2p_fix_context *context, const char *a,
				 const char *b)
{
	if (p2p_root_has(context->root, a))
		return a;
	return p2p_root_has(context->root, b) ? b : NULL;
}

const char *p2p_installed_kernel(const struct p2p_fix_context *context, const char *version)
{
	return first_present(context, p2p_format(context->arena, "/boot/vmlinuz-%s", version),
			     p2p_format(context->arena, "/usr/lib/modules/%s/vmlinuz", version));
}

const char *p2p_installed_initrd(const struct p2p_fix_context *context, const char *version)
{
	return first_present(context, p2p_format(context->arena, "/boot/initrd.img-%s", version),
			     p2p_format(context->arena, "/boot/initramfs-%s.img", version));
}

/* kernel-install names an entry for its version, and marks it with this system's ID if with any. */
static bool is_generated(const struct reader *r, const char *id, const char *text)
{
	const char *version = p2p_bls_value(r->arena, text, "version");
	const char *owner = p2p_bls_value(r->arena, text, "machine-id");
	const char *this_system = p2p_root_read_text(r->context->root, r->arena, "/etc/machine-id");

	if (!version[0] || !strstr(id, p2p_format(r->arena, "-%s.conf", version)))
		return false;
	return !owner[0] || !this_system || streq(owner, this_system);
}

static struct p2p_boot_entry parse_entry(struct p2p_arena *arena, const char *path,
					 const char *text)
{
	struct p2p_strings initrds = p2p_bls_values(arena, text, "initrd");
	struct p2p_boot_entry entry = {
		.name = basename(path),
		.file = path,
		.text = text,
		.line = p2p_cmdline_parse(arena, p2p_bls_value(arena, text, "options")),
	};

	EACH(initrd, initrds)
		entry.loader_bytes += strlen("initrd= ") + strlen(*initrd);
	return entry;
}

static int read_entry(struct reader *r, const char *partition, const char *name,
		      struct p2p_error *err)
{
	const char *path = p2p_format(r->arena, "%s" ENTRIES "%s", partition, name), *text = NULL;
	const char *id = p2p_bls_id(r->arena, name);

	if (!streq(strrchr(name, '.'), ".conf"))
		return 0;

	int result = p2p_fix_read_file(r->context, path, &text, err);
	if (result < 0 || !text)
		return result;

	const char *kernel =
		p2p_format(r->arena, "%s/%s", partition, p2p_bls_value(r->arena, text, "linux"));
	if (streq(name, P2P_FALLBACK_FILE))
		r->menu.has_fallback = p2p_root_has(r->context->root, kernel);
	else if (!is_generated(r, id, text))
		P2P_APPEND(r->arena, r->handwritten, id);
	else if (p2p_root_has(r->context->root, kernel))
		P2P_APPEND(r->arena, r->menu, parse_entry(r->arena, path, text));
	return 0;
}

/* As systemd-boot sorts them: those with no tries left come last, and else the newest first. */
static int entry_compare(const void *a, const void *b)
{
	const struct p2p_boot_entry *x = a, *y = b;
	bool x_is_bad = startswith(counter_of(x->name) ?: "", "+0");
	bool y_is_bad = startswith(counter_of(y->name) ?: "", "+0");

	if (x_is_bad != y_is_bad)
		return COMPARE(x_is_bad, y_is_bad);
	return strverscmp(y->name, x->name);
}

/* An EFI variable overrides the key in loader.conf. "" if neither is set. */
static const char *read_setting(const struct reader *r, const char *variable, const char *key)
{
	const char *value = p2p_loader_variable(r->context->root, r->arena, variable);

	for (size_t i = 0; !value && i < ELEMENTS(partitions); i++) {
		const char *path = p2p_format(r->arena, "%s/loader/loader.conf", partitions[i]);
		const char *text = NULL;
		struct p2p_error ignored;

		p2p_fix_read_file(r->context, path, &text, &ignored);

		struct p2p_strings values = p2p_bls_values(r->arena, text, key);
		if (values.count)
			value = values.items[values.count - 1];
	}
	return value ?: "";
}

/* Moves the first entry that the pattern matches to the front. */
static bool prefer(struct reader *r, const char *pattern)
{
	EACH(entry, r->menu) {
		if (fnmatch(pattern, p2p_bls_id(r->arena, entry->name), FNM_CASEFOLD) != 0)
			continue;

		struct p2p_boot_entry first = r->menu.items[0];
		r->menu.items[0] = *entry;
		*entry = first;
		return true;
	}
	return false;
}

static void object_to_handwritten(struct reader *r, const char *pattern, const char *role)
{
	EACH(id, r->handwritten)
		if (fnmatch(pattern, *id, FNM_CASEFOLD) == 0)
			r->menu.obstacle = p2p_format(
				r->arena, "%s, %s, is not made by kernel-install", role, *id);
}

static void find_default(struct reader *r)
{
	const char *booted =
		p2p_loader_variable(r->context->root, r->arena, "LoaderEntrySelected") ?: "";
	const char *pattern = read_setting(r, "LoaderEntryDefault", "default");

	qsort(r->menu.items, r->menu.count, sizeof(*r->menu.items), entry_compare);
	if (streq(pattern, "@saved"))
		pattern = booted;
	if (!prefer(r, pattern))
		object_to_handwritten(r, pattern, "the default entry");
	if (r->menu.has_fallback && strcasecmp(pattern, P2P_FALLBACK_FILE) == 0)
		r->menu.obstacle =
			"systemd-boot's default is the fallback entry, " P2P_FALLBACK_FILE
			"; choose another with 'bootctl set-default'";
	object_to_handwritten(r, booted, "the entry that booted");
	if (streq(read_setting(r, "LoaderConfigTimeout", "timeout"), "menu-disabled"))
		r->menu.obstacle =
			"systemd-boot's timeout is menu-disabled, so no key could reach a fallback entry";
}

int p2p_systemd_boot_read_menu(const struct p2p_fix_context *context, struct p2p_boot_menu *ret,
			       struct p2p_error *err)
{
	struct reader r = { context, context->arena };
	struct p2p_strings names = {};

	/* One partition may be mounted at two of these. */
	for (size_t i = 0; i < ELEMENTS(partitions) && !r.menu.count; i++) {
		const char *folder = p2p_format(r.arena, "%s" ENTRIES, partitions[i]);

		if (p2p_root_list(context->root, folder, r.arena, &names) < 0)
			continue;
		EACH(name, names) {
			int result = read_entry(&r, partitions[i], *name, err);
			if (result < 0)
				return result;
		}
	}

	if (r.menu.count)
		find_default(&r);
	else if (!context->runs_tools && !names.count)
		P2P_APPEND(r.arena, r.menu, p2p_boot_entry_from_running(context));
	else
		return p2p_fail(
			err, -ENOENT,
			"no entry of systemd-boot is made by kernel-install, or its partition is not mounted");
	*ret = r.menu;
	return 0;
}
