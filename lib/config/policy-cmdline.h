/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/yaml-tree.h"

/* Adds the kernel parameters of a policy's `cmdline` to those of earlier files. */
void p2p_policy_read_cmdline(struct p2p_yaml *yaml, const struct p2p_node *list,
			     struct p2p_strings *parameters);
