/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The Boot Loader Specification entries that kernel-install has made for systemd-boot. */

#include "fix/loader.h"

#define P2P_FALLBACK_FILE P2P_FALLBACK ".conf"

/* The values of a key in an entry or in loader.conf: each, and all of them joined by spaces. */
struct p2p_strings p2p_bls_values(struct p2p_arena *arena, const char *text, const char *key);
const char *p2p_bls_value(struct p2p_arena *arena, const char *text, const char *key);

/* An entry's name without its boot counter: a-6.1+3.conf gives a-6.1.conf. */
const char *p2p_bls_id(struct p2p_arena *arena, const char *name);

/* The mount point of the partition that holds the entry. */
const char *p2p_bls_partition(struct p2p_arena *arena, const struct p2p_boot_entry *entry);

/* The files that an entry of this version is made from. NULL if there is none. */
const char *p2p_installed_kernel(const struct p2p_fix_context *context, const char *version);
const char *p2p_installed_initrd(const struct p2p_fix_context *context, const char *version);

int p2p_systemd_boot_read_menu(const struct p2p_fix_context *context, struct p2p_boot_menu *ret,
			       struct p2p_error *err);
