/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix/initramfs.h"
#include "cmdline/quote.h"

#define DRAFT_PATH P2P_IMAGE_FOLDER "/" P2P_DRAFT_NAME

#define SH_START "#!/bin/sh\n" P2P_WRITTEN_BY_FIX "[ \"$1\" != prereqs ] || exit 0\n"

/* It only calls a script of p2pd's own, and so does nothing once p2pd has been removed. */
struct hook {
	const char *path, *start, *script;
};

/* A boot script with a prerequisite would run after udev, which loads the drivers. */
static const struct hook initramfs_tools_hooks[] = {
	{ "/etc/initramfs-tools/hooks/p2pd", SH_START, "initramfs-tools" },
	{ "/etc/initramfs-tools/scripts/init-top/00-p2pd", SH_START "set -- start\n", "run" },
	{ "/etc/initramfs-tools/scripts/init-bottom/00-p2pd",
	  SH_START "set -- leave \"$rootmnt\"\n", "run" },
	{},
};

static const struct hook dracut_hooks[] = {
	{ "/usr/lib/dracut/modules.d/90p2pd/module-setup.sh",
	  "#!/bin/bash\n" P2P_WRITTEN_BY_FIX "check() { return 1; }\n", "dracut" },
	{},
};

static const struct tool {
	const char *signature; /* a path in each of its images */
	const struct hook *hooks;
	const char *program, *option; /* followed by the file and the kernel's release */
	const char *usual_command;
} tools[] = {
	{ "scripts/init_top/", initramfs_tools_hooks, "mkinitramfs", "-o",
	  "sudo update-initramfs -u -k all" },
	{ "lib/dracut/", dracut_hooks, "dracut", "--force",
	  "sudo dracut --force --regenerate-all" },
};

/* Debian's, Fedora's and SUSE's names, around the kernel's release. */
static const char *const image_names[][2] = {
	{ "initrd.img-", "" },
	{ "initramfs-", ".img" },
	{ "initrd-", "" },
};

struct image {
	const char *name, *release;
};

struct images {
	struct image *items;
	size_t count;
};

/* Those of the installed kernels. */
static struct images find_images(const struct p2p_fix_context *context)
{
	struct p2p_strings releases = {}, names = {};
	struct images images = {};

	p2p_root_list(context->root, "/lib/modules", context->arena, &releases);
	p2p_root_list(context->root, P2P_IMAGE_FOLDER, context->arena, &names);
	EACH(release, releases)
		for (size_t i = 0; i < ELEMENTS(image_names); i++) {
			const char *name = p2p_format(context->arena, "%s%s%s", image_names[i][0],
						      *release, image_names[i][1]);

			if (p2p_strings_have(names, name))
				P2P_APPEND(context->arena, images,
					   (struct image){ name, *release });
		}
	return images;
}

static bool is_for_older_kernel(const struct p2p_fix_context *context, const struct image *image)
{
	return p2p_version_compare(image->release, context->host->kernel ?: "") < 0;
}

/* The paths in an image, with underscores for hyphens, as modprobe sees a module's name. */
static int list_image(const struct p2p_fix_context *context, const char *name, const char **ret,
		      struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const char *path =
		p2p_format(arena, "%s" P2P_IMAGE_FOLDER "/%s", context->root->path, name);
	const char *listing = "";
	int r = -ENOENT;

	if (context->runs_tools)
		r = context->read_tool(arena, P2P_COMMAND(arena, "lsinitramfs", path).argv,
				       &listing, err);
	if (context->runs_tools && r == -ENOENT)
		r = context->read_tool(arena, P2P_COMMAND(arena, "lsinitrd", path).argv, &listing,
				       err);
	/* With neither, neither of our tools has made it. */
	if (r < 0 && r != -ENOENT)
		return r;
	*ret = p2p_join(arena, p2p_split(arena, listing, '-'), "_");
	return 0;
}

static const struct tool *tool_of(const char *listing)
{
	for (size_t i = 0; i < ELEMENTS(tools); i++)
		if (strstr(listing, tools[i].signature))
			return &tools[i];
	return NULL;
}

static bool has_prepare(const char *listing)
{
	return strstr(listing, "bin/p2pd_prepare");
}

static bool has_any_module(struct p2p_arena *arena, const char *listing, struct p2p_strings modules)
{
	EACH(module, modules)
		if (strstr(listing, p2p_format(arena, "/%s.ko", *module)))
			return true;
	return false;
}

/* The others boot a copy, which only tools that also write over the booting kernel can make. */
static bool boots_image_itself(enum p2p_loader loader)
{
	return loader == P2P_LOADER_GRUB || loader == P2P_LOADER_OTHER_GRUB ||
	       loader == P2P_LOADER_GRUBBY || loader == P2P_LOADER_SUSE ||
	       loader == P2P_LOADER_UNKNOWN;
}

static void plan_image(const struct p2p_fix_context *context, const struct tool *tool,
		       const struct image *image, bool keeps_backup,
		       struct p2p_initramfs_change *change)
{
	struct p2p_arena *arena = context->arena;
	const char *draft = p2p_format(arena, "%s" DRAFT_PATH, context->root->path);

	if (!boots_image_itself(context->host->loader)) {
		change->owners_command = tool->usual_command;
		return;
	}

	const struct p2p_initramfs_image planned = {
		.name = image->name,
		.command = P2P_COMMAND(arena, tool->program, tool->option, draft, image->release),
		.keeps_backup = keeps_backup,
	};
	P2P_APPEND(arena, change->images, planned);
}

static int plan_hook(const struct p2p_fix_context *context, const struct hook *hook,
		     const char *data_folder, struct p2p_file_changes *files, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const char *script = p2p_printable_argument(
		arena, p2p_format(arena, "%s/initramfs/%s", data_folder, hook->script));
	const char *text =
		p2p_format(arena, "%s[ ! -e %s ] || . %s\n", hook->start, script, script);

	if (p2p_strings_have(p2p_file_changes_paths(arena, *files), hook->path))
		return 0;
	return p2p_file_change_plan(
		context, (struct p2p_file_change){ hook->path, .after = text, .mode = 0755 }, files,
		err);
}

int p2p_initramfs_plan_fix(const struct p2p_fix_context *context, struct p2p_strings modules,
			   const char *data_folder, struct p2p_initramfs_change *ret,
			   struct p2p_error *err)
{
	const struct images images = find_images(context);
	struct p2p_initramfs_change change = {};

	EACH(image, images) {
		const char *listing = "";

		/* An older kernel is what the owner falls back on, and stays as it is. */
		if (is_for_older_kernel(context, image))
			continue;

		int r = list_image(context, image->name, &listing, err);
		if (r < 0)
			return r;

		const struct tool *tool = tool_of(listing);
		if (!tool || !has_any_module(context->arena, listing, modules))
			continue;
		for (const struct hook *hook = tool->hooks; r == 0 && hook->path; hook++)
			r = plan_hook(context, hook, data_folder, &change.hooks, err);
		if (r < 0)
			return r;
		plan_image(context, tool, image, !has_prepare(listing), &change);
	}
	*ret = change;
	return 0;
}

int p2p_initramfs_plan_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
			    struct p2p_initramfs_change *ret, struct p2p_error *err)
{
	const struct images images = made.count ? find_images(context) : (struct images){};
	const struct p2p_strings paths = p2p_file_changes_paths(context->arena, made);
	struct p2p_initramfs_change change = { .is_undo = true };

	EACH(path, paths) {
		int r = p2p_file_revert_plan(context, made, *path, &change.hooks, err);
		if (r < 0)
			return r;
	}
	/* Each kernel that has been installed since has got it too. */
	EACH(image, images) {
		const char *listing = "";

		/* A damaged image of an old kernel must not hold the undo up. */
		int r = list_image(context, image->name, &listing, err);
		if (r < 0 && !is_for_older_kernel(context, image))
			return r;

		const struct tool *tool = tool_of(listing);
		if (tool && has_prepare(listing))
			plan_image(context, tool, image, false, &change);
	}
	*ret = change;
	return 0;
}

int p2p_initramfs_check_draft(const struct p2p_fix_context *context,
			      const struct p2p_initramfs_change *change, struct p2p_error *err)
{
	const char *listing = "";

	int r = list_image(context, P2P_DRAFT_NAME, &listing, err);
	if (r < 0)
		return r;
	if (!tool_of(listing))
		return p2p_fail(err, -EIO, "the new initramfs is not whole");
	if (has_prepare(listing) == change->is_undo)
		return p2p_fail(err, -EIO, "the new initramfs %s p2pd-prepare",
				change->is_undo ? "still has" : "lacks");
	return 0;
}

struct p2p_strings p2p_initramfs_backups(const struct p2p_fix_context *context)
{
	struct p2p_strings names = {}, paths = {};

	p2p_root_list(context->root, P2P_IMAGE_FOLDER, context->arena, &names);
	EACH(name, names)
		if (streq(strrchr(*name, '.'), P2P_IMAGE_BACKUP))
			P2P_APPEND(context->arena, paths,
				   p2p_format(context->arena, "%s" P2P_IMAGE_FOLDER "/%s",
					      context->root->path, *name));
	return paths;
}
