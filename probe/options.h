/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <stdint.h>

/* The helper's arguments. */
extern struct options {
	uint64_t patience;     /* how long workers may live without a word from p2pctl */
	uint64_t size;         /* of each buffer; a multiple of BLOCK_BYTES */
	const char *host_root; /* DEVICE:INODE of p2pctl's root directory */
	const char *library;   /* from --library, or NULL */
} options;
