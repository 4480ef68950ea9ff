/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Keeps the cards' drivers from loading. */

#include "base/root.h"

/* This lasts for the boot, so that no driver gets a card that a killed run has left half done. */
#define HOLD_FOR_RESIZE "/run/modprobe.d/00-p2pd-prepare.conf"

/* This goes with the initramfs, so it holds nothing back if the unit never starts. */
#define HOLD_IN_INITRAMFS "/etc/modprobe.d/00-p2pd-prepare.conf"

int hold_begin(const struct p2p_root *root, const char *path, struct p2p_strings modules,
	       struct p2p_error *err);
int hold_end(const struct p2p_root *root, const char *path, struct p2p_error *err);
