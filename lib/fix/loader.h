/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What a boot loader's module gives `p2pctl fix`. A module reads and plans, and never writes. */

#include "cmdline/edit.h"
#include "fix/files.h"

/* The entry that boots with the kernel parameters from before any fix. */
#define P2P_FALLBACK "p2pd-before"
#define P2P_FALLBACK_TITLE "Without the changes of p2pctl fix"

/* Tools are told to write here, so that their work is checked before it replaces anything. */
#define P2P_DRAFTS_NAME "p2pd-fix"
#define P2P_DRAFTS "/run/" P2P_DRAFTS_NAME

struct p2p_command {
	struct p2p_strings argv;
	const char *variable; /* NAME=VALUE for its environment, or NULL */
};

struct p2p_commands {
	struct p2p_command *items;
	size_t count;
};

/* What the loader will give one kernel. Its texts are not safe to print. */
struct p2p_boot_entry {
	const char *name;
	const char *file, *text; /* the generated file that holds it */
	struct p2p_cmdline line;
	struct p2p_strings spellings; /* each parameter as the file has it */
	size_t loader_bytes;          /* what the loader adds to the line, such as BOOT_IMAGE= */
};

struct p2p_boot_menu {
	struct p2p_boot_entry *items; /* the first is the default */
	size_t count;
	bool has_fallback;
	const char *obstacle; /* why the default's line is unknown, or NULL; it stops no undo */
};

/* A fix of the kernel command line, or its undo. Its parts are carried out in this order. */
struct p2p_boot_change {
	const struct p2p_loader_type *loader;
	bool is_undo;
	struct p2p_boot_menu menu;  /* as it is */
	struct p2p_goal goal;       /* of a fix */
	struct p2p_edit edit;       /* of the default entry's line */
	struct p2p_strings touched; /* the settings that may come or go; all others must stay */

	/* The loader's module fills these in. */
	struct p2p_file_changes settings;
	struct p2p_strings draft_folders; /* below P2P_DRAFTS, for the tools to find */
	struct p2p_commands commands;
	struct p2p_file_changes cleanup;
	struct p2p_commands rollback; /* after a failure, for tools that make no draft */
};

/*
 * A tool that generates files from settings is pointed at P2P_DRAFTS. One that edits entries in
 * place gets `edit` as its arguments, and the reverse in `rollback`.
 */
struct p2p_loader_type {
	const char *fallback_keys; /* how to reach the fallback entry */

	int (*read_menu)(const struct p2p_fix_context *context, struct p2p_boot_menu *ret,
			 struct p2p_error *err);
	int (*plan_fix)(const struct p2p_fix_context *context, struct p2p_boot_change *change,
			struct p2p_error *err);
	int (*plan_undo)(const struct p2p_fix_context *context, struct p2p_file_changes made,
			 struct p2p_boot_change *change, struct p2p_error *err);

	/*
	 * Gives the changes that put the drafts in place. It fails if they differ from today's
	 * files in more than `touched`. NULL if the tools make no draft.
	 */
	int (*read_drafts)(const struct p2p_fix_context *context,
			   const struct p2p_boot_change *change, struct p2p_file_changes *ret,
			   struct p2p_error *err);
};

/* The running line, as a stand-in for an entry that a fake machine lacks. */
struct p2p_boot_entry p2p_boot_entry_from_running(const struct p2p_fix_context *context);

/* The line's settings, in order, less those that the change touches. */
struct p2p_strings p2p_boot_change_untouched(struct p2p_arena *arena,
					     const struct p2p_boot_change *change,
					     struct p2p_cmdline line);

/* Fails unless the entry loses and gains only touched settings, and reaches the goal. */
int p2p_boot_change_check_line(struct p2p_arena *arena, const struct p2p_boot_change *change,
			       const struct p2p_boot_entry *old, struct p2p_cmdline new,
			       struct p2p_error *err);

/* Plans to replace the entry's file, which must still be as the plan found it. */
int p2p_boot_entry_plan_text(const struct p2p_fix_context *context,
			     const struct p2p_boot_entry *entry, const char *text,
			     struct p2p_file_changes *files, struct p2p_error *err);

/* Adds the likely cause and the cure to an error about a draft's unwanted change. */
int p2p_fail_stale_settings(const char *command, struct p2p_error *err);

/* The edit that takes the fixes' parameters out of a line, and puts the old ones back. */
struct p2p_edit p2p_edit_against_fixes(struct p2p_arena *arena, struct p2p_fixed_parameters fixed,
				       struct p2p_cmdline line);

/* Reads a shell script as if it were a kernel command line, without quotes and escapes. */
struct p2p_strings p2p_settings_in_script(struct p2p_arena *arena, const char *text);
