/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"
#include "config/data.h"

/* Reads a capture, or any text of docs/files.md, plain or gzipped. "-" is stdin. */
int p2p_file_read(const char *path, const struct p2p_data *data, struct p2p_facts **ret,
		  struct p2p_error *err);

/* Like p2p_file_read(), from unpacked text in memory. It changes or takes `text`. */
int p2p_file_parse(struct p2p_buffer *text, const struct p2p_data *data, struct p2p_facts **ret,
		   struct p2p_error *err);

/* Reads several files of one machine, and merges them. Fails if they contradict each other. */
int p2p_files_read(struct p2p_strings paths, const struct p2p_data *data, struct p2p_facts **ret,
		   struct p2p_error *err);
