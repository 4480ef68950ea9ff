/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "check/inspection.h"

/*
 * The files that can change without a device event, and what a pass saw in them. They stay open,
 * since finding one costs several times what reading it does. Reading them wakes nothing.
 */
struct watch;

/*
 * Makes the watch for a pass, and frees the last one, if any. A watch must be freed before its
 * snapshot is. NULL if out of memory.
 */
struct watch *watch_renew(struct watch *old, const struct p2p_root *root,
			  const struct p2p_inspection *in);
void watch_free(struct watch *watch);

/* Whether it covers the same devices and files as the last watch. */
bool watch_is_unchanged(const struct watch *watch);

/* Each port that p2pd looks after, and each function whose move to a guest would hold one. */
struct p2p_devices watch_devices(const struct watch *watch);

enum watch_change {
	WATCH_SAME,
	WATCH_AMENDED, /* in ACS control, power/control or driver_override, and nothing else */
	WATCH_STALE,   /* the machine must be read again */
};

/* Reads them all, and puts what it can into `fork`, a fork of the snapshot's facts, or NULL. */
enum watch_change watch_read(struct watch *watch, struct p2p_facts *fork);

/*
 * For changes that no trigger reports. It reads each port that a peer or some isolation depends on,
 * and a few of the others in turn.
 */
bool watch_registers_changed(struct watch *watch);
