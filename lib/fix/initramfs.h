/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Plans to put p2pd-prepare into the initramfs images that load a GPU's driver, or to take it out.
 */

#include "fix/loader.h"

#define P2P_IMAGE_FOLDER "/boot"

/* After an image's name: the image as it was before the first fix. */
#define P2P_IMAGE_BACKUP ".p2pd-before"

struct p2p_initramfs_image {
	const char *name;           /* in P2P_IMAGE_FOLDER; not safe to print */
	struct p2p_command command; /* makes it anew, as the folder's draft */
	bool keeps_backup;
};

struct p2p_initramfs_change {
	bool is_undo;
	struct p2p_file_changes hooks; /* written first */
	LIST(struct p2p_initramfs_image) images;
	const char *owners_command; /* where the loader boots copies of the images; or NULL */
};

/* Each image that has one of the modules is made anew, so that it has the policy as it then is. */
int p2p_initramfs_plan_fix(const struct p2p_fix_context *context, struct p2p_strings modules,
			   const char *data_folder, struct p2p_initramfs_change *ret,
			   struct p2p_error *err);

/* `made` are the record's hooks. */
int p2p_initramfs_plan_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
			    struct p2p_initramfs_change *ret, struct p2p_error *err);

/* Fails unless the draft is a whole image, and has p2pd-prepare after a fix but not after an undo.
 */
int p2p_initramfs_check_draft(const struct p2p_fix_context *context,
			      const struct p2p_initramfs_change *change, struct p2p_error *err);

/* The paths of the old images. An undo leaves them: no boot has yet shown that its own images work.
 */
struct p2p_strings p2p_initramfs_backups(const struct p2p_fix_context *context);
