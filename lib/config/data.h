/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "pci/hardware.h"

/* Something that owners have reported about a kind of machine. */
struct p2p_advisory {
	const char *code, *text, *remedy, *source;
	bool warn;
	struct p2p_ids ids;
	unsigned routes; /* a bit for each enum p2p_route */
	const char *driver;
	struct p2p_versions {
		const char *from, *before;
	} version, kernel;
};

/* What ships with the program. */
struct p2p_data {
	struct p2p_arena arena;
	const char *folder, *policy_folder;
	struct p2p_hardware hardware;
	LIST(struct p2p_advisory) advisories;
};

/* `conf` is laid out as the source tree's. For NULL, files are found relative to the program. */
int p2p_data_init(struct p2p_data *data, const char *conf, struct p2p_error *err);
void p2p_data_done(struct p2p_data *data);

/* Reads a settings, policy or data file, within the size limit. `root` is NULL for the real one. */
int p2p_config_file_read(const struct p2p_root *root, const char *path, struct p2p_buffer *ret,
			 struct p2p_error *err);
