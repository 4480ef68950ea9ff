/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"
#include "pci/hardware.h"

#define P2P_FILE_MAX_BYTES (256 * MIB)

/* Reads a capture, lspci output or an NVIDIA bug report, plain or gzipped. "-" is stdin. */
int p2p_file_read(const char *path, const struct p2p_hardware *hw, struct p2p_snapshot **ret,
		  struct p2p_error *err);

/* The same from memory, already unpacked. It changes `text`. */
int p2p_file_parse(struct p2p_buffer *text, const struct p2p_hardware *hw,
		   struct p2p_snapshot **ret, struct p2p_error *err);

/* Any file's content, unpacked if it is gzipped. Returns 1 if the gzip stream is cut off. */
int p2p_file_unpack(const char *path, struct p2p_buffer *ret, struct p2p_error *err);
