/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/* Notes which AMD GPUs the compute driver lists, which it has linked, and which lack atomics. */
void p2p_kfd_read(const struct p2p_root *root, struct p2p_facts *facts);

/* Notes which GPUs are in one xGMI hive. Unlike KFD's links, that needs no access to the GPUs. */
void p2p_xgmi_read_hives(const struct p2p_root *root, struct p2p_facts *facts);

/* Whether any process has memory on this GPU, or on any of its partitions. */
bool p2p_kfd_is_in_use(const struct p2p_root *root, p2p_address gpu);
